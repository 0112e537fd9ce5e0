//! Gives the objects of a file their ids and places, and reports what is odd about its documents.

use std::collections::HashMap;

use serde_json::Value;

use super::classify::{Classified, ClassifiedList, is_encrypted, is_list};
use super::read::{ClassifiedDocument, ClassifiedFile};
use super::{Document, File, ListDocument, Loaded, Slot};
use crate::engine::Arrival;
use crate::model::{Fields, Finding, Id, Location, ObjectName, Path, Purpose, Severity, Step, code};
use crate::yaml::{OddSpot, Oddity};

/// More remarks than this on one object say nothing new.
const REMARKS_PER_OBJECT: usize = 20;

struct Surroundings<'a> {
    file: &'a str,
    /// The file's place, once an object needs it.
    place: Option<usize>,
    line: usize,
    is_patch: bool,
}

impl Loaded {
    pub(super) fn unpack(&mut self, file: ClassifiedFile, is_patch: bool) {
        let ClassifiedFile {
            name,
            text,
            encoding,
            origin,
            documents: read,
        } = file;
        let mut around = Surroundings {
            file: &name,
            place: None,
            line: 0,
            is_patch,
        };
        let mut documents = Vec::with_capacity(read.len());
        self.objects.reserve(read.len());
        for ClassifiedDocument {
            piece,
            content,
            remarks,
        } in read
        {
            around.line = piece.line;
            let slot = self.slot(content, &mut around);
            self.report_remarks(&slot, remarks);
            documents.push(Document { piece, slot });
        }
        self.add_file(File {
            name,
            text,
            encoding,
            origin,
            joins_stream: true,
            documents,
        });
    }

    fn slot(&mut self, content: Classified, around: &mut Surroundings) -> Slot {
        let remark = match &content {
            Classified::Object(..) => None,
            Classified::List(list) => remark_on_bare_items(list),
            Classified::Other(value) => remark_on_non_object(value),
        };
        let location = || Location {
            file: around.file.to_owned(),
            line: around.line,
            ..Location::default()
        };
        self.findings.extend(remark.map(|finding| finding.located(location())));
        match content {
            Classified::Object(body, purpose) => {
                let place = match body.header.package_path() {
                    Some(path) => self.place(path),
                    None => *around.place.get_or_insert_with(|| self.place(around.file)),
                };
                let is_fragment = around.is_patch && purpose == Purpose::Manifest;
                let purpose = if is_fragment { Purpose::Fragment } else { purpose };
                Slot::Object(self.add_object(Arrival { body, purpose, place }))
            }
            Classified::List(list) => {
                let ClassifiedList { shell, items, cut } = *list;
                self.objects.reserve(items.len());
                let items = items.into_iter().map(|item| self.slot(item, around)).collect();
                Slot::List(Box::new(ListDocument { shell, items, cut }))
            }
            Classified::Other(value) => Slot::Other(value),
        }
    }

    fn report_remarks(&mut self, document: &Slot, remarks: Vec<OddSpot>) {
        let mut counts = HashMap::<Id, usize>::new();
        for OddSpot { path, oddity } in remarks {
            let mut slot = document;
            let mut steps = &path.0[..];
            while let (Slot::List(list), [Step::Key(key), Step::Index(index), rest @ ..]) = (slot, steps)
                && let Some(item) = list.items.get(*index).filter(|_| key == "items")
            {
                slot = item;
                steps = rest;
            }
            let Slot::Object(id) = slot else { continue };
            let count = counts.entry(*id).or_default();
            *count += 1;
            if *count <= REMARKS_PER_OBJECT {
                let mut finding = describe(&oddity, Path(steps.to_vec()));
                finding.object = Some((*id, ObjectName::from(&self.objects[id.0].body.header)));
                self.findings.push(finding);
            }
        }
    }
}

/// The API server leaves `kind` off the items of a list such as IngressList, and kubectl takes it from the list.
fn remark_on_bare_items(list: &ClassifiedList) -> Option<Finding> {
    let kind = list.shell["kind"]
        .text()
        .strip_suffix("List")
        .filter(|kind| !matches!(*kind, "" | "Resource"))?;
    let mut others = list.items.iter().map(Classified::shell);
    others.find(|item| item.get("metadata").is_some() && item.get("kind").is_none())?;
    let message = format!("the items of this {kind}List state no apiVersion and kind, so they pass through unread");
    let finding =
        Finding::new(code::WRONG_TYPE, message).help("export them with `kubectl get -o yaml`, which states both");
    Some(finding.with_severity(Severity::Warning))
}

fn remark_on_non_object(value: &Value) -> Option<Finding> {
    if is_encrypted(value) {
        let message = "left a SOPS-encrypted document alone, as an edit would break its MAC";
        return Some(Finding::new(code::FILES_LEFT_ALONE, message).help("decrypt it and pipe the result to lbfix"));
    }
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
        _ if is_list(value) => "items must be a list".to_owned(),
        _ => return None,
    };
    let finding = Finding::new(
        code::WRONG_TYPE,
        format!("{problem}, so this document passes through unread"),
    );
    Some(
        finding
            .help("correct it; kubectl refuses it too")
            .with_severity(Severity::Warning),
    )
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
