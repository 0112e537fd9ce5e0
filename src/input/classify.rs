//! Says what one document holds: an object, a list of them, or something else. An object keeps only its header.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use rayon::prelude::*;
use serde_json::Value;

use super::body_text;
use crate::k8s::inspection::Inspection;
use crate::model::header::{PATH_KEYS, PREVIOUS_NAMES, PREVIOUS_NAMESPACES, SKIP};
use crate::model::{Body, BodyText, Fields, Header, OBJECTS_PER_TASK, Purpose, SharedText, Step, field};
use crate::yaml::WantedFields::{All, Keys};
use crate::yaml::{self, AliasBudget, Detail, Items, OddSpot, Syntax, SyntaxError, WantedFields};

const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

const ANNOTATIONS: WantedFields = Keys(&[
    (SKIP, All),
    (PREVIOUS_NAMES, All),
    (PREVIOUS_NAMESPACES, All),
    (PATH_KEYS[0], All),
    (PATH_KEYS[1], All),
    (LOCAL_CONFIG, All),
]);
/// All that this file and the header read of an object.
const HEADER: WantedFields = Keys(&[
    ("apiVersion", All),
    ("kind", All),
    (
        "metadata",
        Keys(&[("name", All), ("namespace", All), ("annotations", ANNOTATIONS)]),
    ),
    ("sops", All),
    ("items", Keys(&[])),
]);
const HEADER_OF_ITEM: WantedFields = Keys(&[("items", HEADER)]);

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

pub struct Classifier<'a> {
    pub syntax: Syntax,
    pub budget: &'a AliasBudget,
    pub inspection: &'a Inspection,
}

/// What has been built of a text.
struct BuiltText {
    value: Value,
    remarks: Vec<OddSpot>,
    /// Whether it needs no composer.
    is_plain: bool,
    /// False if the value is only an object's header.
    is_whole: bool,
}

impl Classifier<'_> {
    pub fn document(&self, text: SharedText) -> Result<(Classified, Vec<OddSpot>), SyntaxError> {
        if let Some(list) = self.list_by_items(&text) {
            return Ok(list);
        }
        let reading = self.read(&text, &HEADER, is_object)?;
        let content = if is_object(&reading.value) {
            let source = body_text::of_document(text, self.syntax, reading.is_plain);
            self.object(&reading, source, &Value::Null)
        } else {
            let function_config = identity(&reading.value["functionConfig"]);
            whole(reading.value, &function_config)
        };
        Ok((content, reading.remarks))
    }

    /// None if the document is no list, or has to be read whole. That is also how its errors are found.
    fn list_by_items(&self, text: &SharedText) -> Option<(Classified, Vec<OddSpot>)> {
        let cut = Items::cut(text, self.syntax)?;
        let shell = cut
            .shell(text, self.syntax, self.budget)
            .filter(|shell| is_list(shell) && !is_encrypted(shell))?;
        let function_config = identity(&shell["functionConfig"]);
        let item = |index: usize| self.item(text, &cut, index, &function_config);
        // No early exit, so that the budget spent does not depend on the threads.
        let read: Vec<_> = (0..cut.ranges.len())
            .into_par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .map(item)
            .collect();
        let (items, remarks): (Vec<_>, Vec<Vec<OddSpot>>) = read.into_iter().collect::<Option<_>>()?;
        let list = ClassifiedList {
            shell,
            items,
            cut: Some(cut),
        };
        Some((
            Classified::List(Box::new(list)),
            remarks.into_iter().flatten().collect(),
        ))
    }

    fn item(
        &self,
        list: &SharedText,
        cut: &Items,
        index: usize,
        function_config: &Value,
    ) -> Option<(Classified, Vec<OddSpot>)> {
        let text = list.part(cut.ranges[index].clone());
        let holds_object = |alone: &Value| field(alone, "items").is_some_and(|items| is_object(&items[0]));
        let mut reading = self.read(&cut.alone(&text), &HEADER_OF_ITEM, holds_object).ok()?;
        reading.value = yaml::only_item(reading.value).filter(|item| item.is_object() && !is_list(item))?;
        for remark in &mut reading.remarks {
            *remark.path.0.get_mut(1)? = Step::Index(index);
        }
        let item = if is_object(&reading.value) {
            self.object(
                &reading,
                body_text::of_item(text, self.syntax, reading.is_plain),
                function_config,
            )
        } else {
            Classified::Other(Box::new(reading.value))
        };
        Some((item, reading.remarks))
    }

    /// Checks all of the text. Of a plain object that will not be inspected, it builds only the `header`.
    fn read(
        &self,
        text: &str,
        header: &'static WantedFields,
        has_object: fn(&Value) -> bool,
    ) -> Result<BuiltText, SyntaxError> {
        let is_whole = self.inspection.covers(likely_kind(text));
        let (parsed, is_plain) = match yaml::skim(text, self.syntax, if is_whole { &All } else { header }) {
            Some(value) if is_whole || has_object(&value) => {
                return Ok(BuiltText {
                    value,
                    remarks: Vec::new(),
                    is_plain: true,
                    is_whole,
                });
            }
            Some(_) => (yaml::parse(text, self.syntax, self.budget)?, true),
            None => (
                yaml::parse_slowly(text, self.syntax, Detail::Nothing, self.budget)?,
                false,
            ),
        };
        Ok(BuiltText {
            value: parsed.value,
            remarks: parsed.remarks,
            is_plain,
            is_whole: true,
        })
    }

    fn object(&self, reading: &BuiltText, source: BodyText, function_config: &Value) -> Classified {
        let body = Body::unread(Header::of(&reading.value), source);
        if reading.is_whole {
            self.inspection.inspect(&body, &reading.value);
        }
        Classified::Object(body, purpose(&reading.value, function_config))
    }
}

/// The word after the first `kind`. A wrong guess costs only a second reading.
fn likely_kind(text: &str) -> &str {
    static KIND: LazyLock<Finder> = LazyLock::new(|| Finder::new("kind"));
    let rest = KIND.find(text.as_bytes()).map_or("", |at| &text[at + "kind".len()..]);
    let value = rest.trim_start_matches([':', ' ', '"', '\'']);
    &value[..value.bytes().take_while(u8::is_ascii_alphanumeric).count()]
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
    let items = take_items(&mut value).unwrap_or_default();
    let items = items.into_par_iter().map(|item| whole(item, function_config)).collect();
    Classified::List(Box::new(ClassifiedList {
        shell: value,
        items,
        cut: None,
    }))
}

/// Empties the value's `items`, if they are a list.
pub fn take_items(list: &mut Value) -> Option<Vec<Value>> {
    list.get_mut("items")?.as_array_mut().map(std::mem::take)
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
    if object.is_null() {
        Value::Null
    } else {
        [object["kind"].clone(), object["metadata"]["name"].clone()].into()
    }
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
    let group = field(object, "apiVersion")
        .and_then(|version| version.text().split('/').next())
        .unwrap_or_default();
    let annotations = field(object, "metadata").and_then(|metadata| field(metadata, "annotations"));
    let local_config = annotations.and_then(|annotations| field(annotations, LOCAL_CONFIG));
    if matches!(
        group,
        "kpt.dev" | "fn.kpt.dev" | "lbfix.dev" | "kustomize.config.k8s.io"
    ) {
        Purpose::Host
    } else if local_config.is_some_and(|flag| flag.printed() != "false") {
        Purpose::LocalConfig
    } else {
        Purpose::Manifest
    }
}
