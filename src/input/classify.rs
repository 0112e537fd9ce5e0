//! Says what one document holds: an object, a list of them, or something else. An object keeps only its header.

use rayon::prelude::*;
use serde_json::Value;

use crate::model::header::{PATH_KEYS, PREVIOUS_NAMES, PREVIOUS_NAMESPACES, SKIP};
use crate::model::{Body, BodyText, Fields, Header, OBJECTS_PER_TASK, Purpose, SharedText, Step, field};
use crate::yaml::Wanted::{All, Keys};
use crate::yaml::{self, AliasBudget, Items, Remark, Syntax, SyntaxError, Wanted};

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

const ANNOTATIONS: Wanted = Keys(&[
    (SKIP, All),
    (PREVIOUS_NAMES, All),
    (PREVIOUS_NAMESPACES, All),
    (PATH_KEYS[0], All),
    (PATH_KEYS[1], All),
    (LOCAL_CONFIG, All),
]);
/// All that this file and the header read of an object.
const HEADER: Wanted = Keys(&[
    ("apiVersion", All),
    ("kind", All),
    ("metadata", Keys(&[("name", All), ("namespace", All), ("annotations", ANNOTATIONS)])),
    ("sops", All),
    ("items", Keys(&[])),
]);
const HEADER_OF_ITEM: Wanted = Keys(&[("items", HEADER)]);

pub enum Classified {
    Object(Body, Purpose),
    List(Box<ClassifiedList>),
    Other(Box<Value>),
}

pub struct ClassifiedList {
    /// The list with its `items` emptied.
    pub shell: Value,
    pub items: Vec<Classified>,
    /// Where the items stand, if they can be read apart.
    pub cut: Option<Items>,
}

impl Classified {
    /// The value of what is no object, and of a list all but its items.
    pub fn shell(&self) -> &Value {
        match self {
            Self::Object(..) => &Value::Null,
            Self::List(list) => &list.shell,
            Self::Other(value) => value,
        }
    }
}

pub fn document(
    text: &SharedText,
    syntax: Syntax,
    budget: &AliasBudget,
) -> Result<(Classified, Vec<Remark>), SyntaxError> {
    if let Some(list) = list_by_items(text, syntax, budget) {
        return Ok(list);
    }
    let read: fn(&str) -> Value = match syntax {
        Syntax::Yaml => |text| yaml::reread(text, Syntax::Yaml),
        Syntax::Json => |text| yaml::reread(text, Syntax::Json),
        Syntax::Config => |text| yaml::reread(text, Syntax::Config),
    };
    let source = BodyText { text: text.clone(), read };
    if let Some(header) = yaml::skim(text, syntax, &HEADER).filter(is_object) {
        return Ok((unread_object(&header, source, &Value::Null), Vec::new()));
    }
    let parsed = yaml::parse(text, syntax, budget)?;
    if is_object(&parsed.value) {
        return Ok((unread_object(&parsed.value, source, &Value::Null), parsed.remarks));
    }
    let function_config = identity(&parsed.value["functionConfig"]);
    Ok((whole(parsed.value, &function_config), parsed.remarks))
}

/// None if the document is no list, or has to be read whole. That is also how its errors are found.
fn list_by_items(text: &SharedText, syntax: Syntax, budget: &AliasBudget) -> Option<(Classified, Vec<Remark>)> {
    let cut = Items::cut(text, syntax)?;
    let shell = cut.shell(text, syntax, budget).filter(|shell| is_list(shell) && !is_encrypted(shell))?;
    let function_config = identity(&shell["functionConfig"]);
    let item = |index: usize| item(text, &cut, index, syntax, budget, &function_config);
    // No early exit, so that the budget spent does not depend on the threads.
    let read: Vec<_> = (0..cut.ranges.len()).into_par_iter().with_max_len(OBJECTS_PER_TASK).map(item).collect();
    let (items, remarks): (Vec<_>, Vec<Vec<Remark>>) = read.into_iter().collect::<Option<_>>()?;
    let list = ClassifiedList { shell, items, cut: Some(cut) };
    Some((Classified::List(Box::new(list)), remarks.into_iter().flatten().collect()))
}

fn item(
    list: &SharedText,
    cut: &Items,
    index: usize,
    syntax: Syntax,
    budget: &AliasBudget,
    function_config: &Value,
) -> Option<(Classified, Vec<Remark>)> {
    let text = list.part(cut.ranges[index].clone());
    let alone = cut.alone(&text);
    let read: fn(&str) -> Value = match syntax {
        Syntax::Json => |text| yaml::reread(text, Syntax::Json),
        _ => yaml::reread_block_item,
    };
    let source = BodyText { text, read };
    if let Some(header) = yaml::skim(&alone, syntax, &HEADER_OF_ITEM).and_then(yaml::only_item).filter(is_object) {
        return Some((unread_object(&header, source, function_config), Vec::new()));
    }
    let mut parsed = yaml::parse(&alone, syntax, budget).ok()?;
    let value = yaml::only_item(parsed.value).filter(|item| item.is_object() && !is_list(item))?;
    for remark in &mut parsed.remarks {
        *remark.path.0.get_mut(1)? = Step::Index(index);
    }
    let item = if is_object(&value) {
        unread_object(&value, source, function_config)
    } else {
        Classified::Other(Box::new(value))
    };
    Some((item, parsed.remarks))
}

/// For a value whose objects have no text of their own.
fn whole(mut value: Value, function_config: &Value) -> Classified {
    if is_object(&value) {
        let purpose = purpose(&value, function_config);
        return Classified::Object(value.into(), purpose);
    }
    if is_encrypted(&value) || !is_list(&value) || !(value["items"].is_array() || value["items"].is_null()) {
        return Classified::Other(Box::new(value));
    }
    let items = value.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    let items = items.into_par_iter().map(|item| whole(item, function_config)).collect();
    Classified::List(Box::new(ClassifiedList { shell: value, items, cut: None }))
}

fn unread_object(header: &Value, source: BodyText, function_config: &Value) -> Classified {
    Classified::Object(Body::unread(Header::of(header), source), purpose(header, function_config))
}

fn is_object(value: &Value) -> bool {
    value.is_kubernetes_object() && !is_list(value) && !is_encrypted(value)
}

pub fn is_list(value: &Value) -> bool {
    let kind = field(value, "kind").map_or("", Fields::text);
    matches!(kind, "List" | "ResourceList") || (kind.ends_with("List") && value["items"].is_array())
}

pub fn is_encrypted(value: &Value) -> bool {
    field(value, "sops").is_some_and(|sops| sops.get("mac").is_some())
}

/// The kind and name by which a function's config is known among the items.
fn identity(object: &Value) -> Value {
    if object.is_null() { Value::Null } else { [object["kind"].clone(), object["metadata"]["name"].clone()].into() }
}

fn purpose(object: &Value, function_config: &Value) -> Purpose {
    let is_the_config = !function_config.is_null() && identity(object) == *function_config;
    match purpose_by_itself(object) {
        Purpose::Manifest if is_the_config => Purpose::LocalConfig,
        purpose => purpose,
    }
}

/// The purpose that an object has wherever it is found.
pub fn purpose_by_itself(object: &Value) -> Purpose {
    let group = field(object, "apiVersion").and_then(|version| version.text().split('/').next()).unwrap_or_default();
    let annotations = field(object, "metadata").and_then(|metadata| field(metadata, "annotations"));
    let local_config = annotations.and_then(|annotations| field(annotations, LOCAL_CONFIG));
    if matches!(group, "kpt.dev" | "fn.kpt.dev" | "lbfix.dev" | "kustomize.config.k8s.io") {
        Purpose::Host
    } else if local_config.is_some_and(|flag| flag.printed() != "false") {
        Purpose::LocalConfig
    } else {
        Purpose::Manifest
    }
}
