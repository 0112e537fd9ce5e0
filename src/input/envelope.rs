//! Takes the objects out of a stream, a `List` or a `ResourceList`.

use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::Value;

use super::{Document, File, Loaded, ParsedFile, screen};
use crate::model::{Fields, Finding, Id, Location, ObjectName, Path, Severity, Standing, Step, code, package_path};
use crate::yaml::split::Piece;
use crate::yaml::{Oddity, Parsed, Remark};

/// More remarks than this on one object say nothing new.
const REMARKS_PER_OBJECT: usize = 20;

/// What stands in a document, or in an item of a list.
pub enum Slot {
    Object(Id),
    /// `shell` is the list with its `items` emptied.
    List {
        shell: Value,
        items: Vec<Slot>,
    },
    /// A whole file that is no YAML.
    LooseFile(Id),
    /// Not a Kubernetes object; it passes through.
    Other(Value),
}

impl Slot {
    pub fn resource_list(&self) -> Option<&Value> {
        match self {
            Self::List { shell, .. } if shell["kind"] == "ResourceList" => Some(shell),
            _ => None,
        }
    }

    /// Calls `visit` with each object and its path in the document.
    pub fn each_object(&self, path: &Path, visit: &mut impl FnMut(Id, &Path)) {
        match self {
            Self::Object(id) | Self::LooseFile(id) => visit(*id, path),
            Self::List { items, .. } => {
                let list = path.at("items");
                items.iter().enumerate().for_each(|(index, item)| item.each_object(&list.index(index), visit));
            }
            Self::Other(_) => {}
        }
    }
}

/// A slot whose objects have no ids yet. Sorting needs no order, so it runs in parallel.
enum Sorted {
    Object { value: Value, standing: Standing, package_path: Option<String> },
    List { shell: Value, items: Vec<Sorted>, remark: Option<Finding> },
    Other { value: Value, remark: Option<Finding> },
}

struct Surroundings<'a> {
    file: &'a str,
    line: usize,
    is_patch: bool,
    function_config: &'a Value,
}

impl Loaded {
    pub(super) fn unpack(
        &mut self,
        ParsedFile { name, text, encoding, origin, documents }: ParsedFile,
        is_patch: bool,
    ) {
        let sort_document = |(piece, parsed): (Piece, Parsed)| {
            let function_config = parsed.value["functionConfig"].clone();
            let around = Surroundings { file: &name, line: piece.line, is_patch, function_config: &function_config };
            (piece, sort(parsed.value, &around), parsed.remarks)
        };
        let sorted: Vec<_> = documents.into_par_iter().map(sort_document).collect();
        let mut documents = Vec::with_capacity(sorted.len());
        for (piece, sorted, remarks) in sorted {
            let slot = self.slot(sorted, &name);
            self.report_remarks(&slot, remarks);
            documents.push(Document { piece, slot });
        }
        self.add_file(File { name, text, encoding, origin, joins_stream: true, documents });
    }

    fn slot(&mut self, sorted: Sorted, file: &str) -> Slot {
        match sorted {
            Sorted::Object { value, standing, package_path } => {
                let place = self.place(package_path.as_deref().unwrap_or(file));
                self.objects.push((value, standing, place));
                Slot::Object(Id(self.objects.len() - 1))
            }
            Sorted::List { shell, items, remark } => {
                self.findings.extend(remark);
                Slot::List { items: items.into_iter().map(|item| self.slot(item, file)).collect(), shell }
            }
            Sorted::Other { value, remark } => {
                self.findings.extend(remark);
                Slot::Other(value)
            }
        }
    }

    fn report_remarks(&mut self, document: &Slot, remarks: Vec<Remark>) {
        let mut counts = HashMap::<Id, usize>::new();
        for Remark { path, oddity } in remarks {
            let (mut slot, mut steps) = (document, &path.0[..]);
            while let (Slot::List { items, .. }, [Step::Key(key), Step::Index(index), rest @ ..]) = (slot, steps)
                && let Some(item) = items.get(*index).filter(|_| key == "items")
            {
                (slot, steps) = (item, rest);
            }
            let Slot::Object(id) = slot else { continue };
            let count = counts.entry(*id).or_default();
            *count += 1;
            if *count <= REMARKS_PER_OBJECT {
                let mut finding = describe(&oddity, Path(steps.to_vec()));
                finding.object = Some((*id, ObjectName::of(&self.objects[id.0].0)));
                self.findings.push(finding);
            }
        }
    }
}

fn sort(mut value: Value, around: &Surroundings) -> Sorted {
    let kind = value["kind"].text();
    let is_list = matches!(kind, "List" | "ResourceList") || (kind.ends_with("List") && value["items"].is_array());
    let placed = |finding: Finding| {
        finding.located(Location { file: around.file.to_owned(), line: around.line, ..Location::default() })
    };
    if screen::is_encrypted(&value) {
        let message = "left a SOPS-encrypted document alone, as an edit would break its MAC";
        let finding = Finding::new(code::FILES_LEFT_ALONE, message).help("decrypt it and pipe the result to lbfix");
        Sorted::Other { value, remark: Some(placed(finding)) }
    } else if is_list && (value["items"].is_array() || value["items"].is_null()) {
        let remark = remark_on_bare_items(&value).map(placed);
        let items = value.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        Sorted::List { items: items.into_par_iter().map(|item| sort(item, around)).collect(), shell: value, remark }
    } else if value.is_kubernetes_object() && !is_list {
        let (standing, package_path) = (standing(&value, around), package_path(&value).map(str::to_owned));
        Sorted::Object { value, standing, package_path }
    } else {
        Sorted::Other { remark: remark_on_non_object(&value, is_list).map(placed), value }
    }
}

fn standing(object: &Value, around: &Surroundings) -> Standing {
    let config = around.function_config;
    let is_the_config = object["kind"] == config["kind"] && object["metadata"]["name"] == config["metadata"]["name"];
    match standing_by_itself(object) {
        Standing::Manifest if is_the_config => Standing::LocalConfig,
        Standing::Manifest if around.is_patch => Standing::Fragment,
        standing => standing,
    }
}

/// The standing that an object has wherever it is found.
pub fn standing_by_itself(object: &Value) -> Standing {
    let group = object["apiVersion"].text().split('/').next().unwrap_or_default();
    let local_config = object["metadata"]["annotations"].get("config.kubernetes.io/local-config");
    if matches!(group, "kpt.dev" | "fn.kpt.dev" | "lbfix.dev" | "kustomize.config.k8s.io") {
        Standing::Host
    } else if local_config.is_some_and(|flag| flag.printed() != "false") {
        Standing::LocalConfig
    } else {
        Standing::Manifest
    }
}

/// The API server leaves `kind` off the items of a list such as IngressList, and kubectl takes it from the list.
fn remark_on_bare_items(list: &Value) -> Option<Finding> {
    let kind = list["kind"].text().strip_suffix("List").filter(|kind| !matches!(*kind, "" | "Resource"))?;
    list["items"].items().iter().find(|item| item.get("metadata").is_some() && item.get("kind").is_none())?;
    let message = format!("the items of this {kind}List state no apiVersion and kind, so they pass through unread");
    let finding =
        Finding::new(code::WRONG_TYPE, message).help("export them with `kubectl get -o yaml`, which states both");
    Some(finding.with_severity(Severity::Warning))
}

fn remark_on_non_object(value: &Value, is_list: bool) -> Option<Finding> {
    if value.get("Pulled").is_some() && value.get("Digest").is_some() {
        let message =
            "Helm printed `Pulled:` and `Digest:` before the chart; they pass through, and kubectl refuses them";
        return Some(
            Finding::new(code::HELM_PULL_OUTPUT, message).help("`helm pull` the chart first, or cut those lines"),
        );
    }
    let is_mistyped = |key: &&str| value.get(*key).is_some_and(|field| field.text().is_empty());
    let is_meant_as_object = value.get("apiVersion").is_some() && value.get("kind").is_some();
    let problem = match ["apiVersion", "kind"].into_iter().find(is_mistyped) {
        Some(key) if is_meant_as_object => format!("{key} must be a string"),
        _ if is_list => "items must be a list".to_owned(),
        _ => return None,
    };
    let finding = Finding::new(code::WRONG_TYPE, format!("{problem}, so this document passes through unread"));
    Some(finding.help("correct it; kubectl refuses it too").with_severity(Severity::Warning))
}

fn describe(oddity: &Oddity, field: Path) -> Finding {
    let mut finding = match oddity {
        Oddity::DuplicateKey => Finding::new(
            code::DUPLICATE_KEY,
            format!("{field} is written twice with different values; kubectl takes the last, and so does lbfix"),
        )
        .help(if field.0.len() == 1 {
            "put `---` between objects, or remove one"
        } else {
            "remove one of them"
        }),
        Oddity::MergeOverrides => Finding::new(
            code::DUPLICATE_KEY,
            format!("{field} is overridden by a `<<` after it; kubectl takes the merged value, and so does lbfix"),
        )
        .help("put the `<<` first if this value is the one you mean"),
        Oddity::TypographicQuotes => Finding::new(
            code::TYPOGRAPHIC_QUOTES,
            format!("{field} is in typographic quotes, which become part of the value"),
        )
        .help("retype them as \" or ', or put plain quotes around them if they are meant"),
    };
    finding.field = field;
    finding
}
