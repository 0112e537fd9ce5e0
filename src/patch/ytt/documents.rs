//! Runs an overlay file on a stream: which documents each overlay means, and where new ones go.

use std::borrow::Cow;
use std::collections::HashMap;
use std::mem;

use serde_json::Value;

use super::annotation::Operation;
use super::apply::{Part, Walk, accepts};
use super::count::Expectation;
use super::matcher::difference;
use super::{Mistake, Program, Template};
use crate::model::secret::holds_secret;
use crate::model::{Fields, Finding, Object, ObjectName, Path, Side, code, listed_up_to};
use crate::patch::size;

/// How many matches a message names.
const NAMED_MATCHES: usize = 5;
/// How often every object may receive the whole overlay, beyond the fixed allowance.
const COPIES_PER_OBJECT: usize = 16;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Input(&'a Object),
    Beside(&'a Object, Side),
    /// Added at the end of the stream.
    Last,
}

pub struct Document<'a> {
    /// Borrowed until an overlay touches it.
    pub value: Cow<'a, Value>,
    pub origin: Origin<'a>,
    /// Counts as a match, but stays as it is.
    pub is_protected: bool,
}

impl<'a> Document<'a> {
    fn added(value: Value, origin: Origin<'a>) -> Self {
        Self { value: Cow::Owned(value), origin, is_protected: false }
    }

    fn next_to(&self, side: Side) -> Origin<'a> {
        if let Origin::Input(object) = self.origin { Origin::Beside(object, side) } else { self.origin }
    }
}

impl Program {
    /// Adds the file's plain documents, then runs its overlays in order. Returns warnings.
    /// After an error the documents are half done and must be dropped.
    pub fn run(&self, documents: &mut Vec<Document>) -> Result<Vec<Finding>, Finding> {
        let overlay_nodes: usize = self.templates.iter().map(|template| size::nodes(&template.value)).sum();
        let allowance =
            size::MAX_NODES.saturating_add(overlay_nodes.saturating_mul(documents.len() * COPIES_PER_OBJECT));
        let mut walk = Walk { path: Path::default(), is_secret: false, allowance };
        let warnings = self.add_plain(documents);
        for Template { node, value } in self.templates.iter().filter(|template| template.is_overlay()) {
            self.overlay(documents, Part { node, value, defaults: &Expectation::default() }, &mut walk)?;
        }
        Ok(warnings)
    }

    /// ytt would add a document on every run. Two objects of one name are of no use, so the stream's own stays.
    fn add_plain(&self, documents: &mut Vec<Document>) -> Vec<Finding> {
        let plain: Vec<_> = self.templates.iter().filter(|template| !template.is_overlay()).collect();
        let mut warnings = Vec::new();
        if plain.is_empty() {
            return warnings;
        }
        let present: HashMap<_, _> = documents.iter().map(|document| identity(&document.value)).zip(0..).collect();
        let locator = self.locator();
        for Template { node, value } in plain {
            match present.get(&identity(value)).map(|&index: &usize| &documents[index].value) {
                None => documents.push(Document::added(value.clone(), Origin::Last)),
                Some(existing) if difference(value, existing).is_none() => {}
                Some(_) => {
                    let name = ObjectName::of(value);
                    let message = format!("{name} is in the input with other content, so this document is not added");
                    let help = "to change that object, put `#@overlay/match by=...` above this document's `---`";
                    warnings
                        .push(Mistake::new(node.span.clone(), message, help).finding(code::YTT_NOT_ADDED, &locator));
                }
            }
        }
        warnings
    }

    fn overlay(&self, documents: &mut Vec<Document>, part: Part, walk: &mut Walk) -> Result<(), Finding> {
        let failure = |mistake: Mistake| mistake.finding(code::YTT_FAILED, &self.locator());
        let operation = part.operation();
        let is_match = if operation == Operation::Append {
            Some(Vec::new())
        } else {
            matches(documents, part).map_err(failure)?
        };
        let Some(is_match) = is_match else { return Ok(()) };
        let copy = |walk: &mut Walk, origin| match walk.copy(part) {
            Ok(value) if value.is_kubernetes_object() => Ok(Document::added(value, origin)),
            Ok(_) => Err(failure(part.mistake("the document to add has no apiVersion or no kind", "give it both"))),
            Err(mistake) => Err(failure(mistake)),
        };
        if !is_match.contains(&true) {
            if matches!(operation, Operation::Append | Operation::Replace { or_add: true }) {
                documents.push(copy(walk, Origin::Last)?);
            }
            return Ok(());
        }

        for (mut document, is_match) in mem::take(documents).into_iter().zip(is_match) {
            match operation {
                Operation::Insert { before, after } if is_match => {
                    let (above, below) = (document.next_to(Side::Before), document.next_to(Side::After));
                    documents.extend(before.then(|| copy(walk, above)).transpose()?);
                    documents.push(document);
                    documents.extend(after.then(|| copy(walk, below)).transpose()?);
                }
                _ if !is_match || document.is_protected => documents.push(document),
                Operation::Remove => {}
                _ => {
                    let name = ObjectName::of(&document.value);
                    if let Err(mistake) = update(&mut document, part, walk) {
                        return Err(about(failure(mistake), document.origin, name, walk));
                    }
                    documents.push(document);
                }
            }
        }
        Ok(())
    }
}

/// Whether each document matches. None if a `when` skips the overlay.
fn matches(documents: &[Document], part: Part) -> Result<Option<Vec<bool>>, Mistake> {
    let matcher =
        part.node.matching().filter(|matching| !matching.is_shorthand).and_then(|matching| matching.by.as_ref());
    let Some(matcher) = matcher else {
        let help = r#"give it one, such as `by=overlay.subset({"kind": "Service"})`"#;
        return Err(part.mismatch("the `match` on a document needs a matcher as its `by`", help));
    };
    let (mut is_match, mut found) = (Vec::new(), Vec::new());
    for (index, Document { value, .. }) in documents.iter().enumerate() {
        let named = |mistake: Mistake| Mistake {
            message: format!("{}: {}", ObjectName::of(value), mistake.message),
            ..mistake
        };
        let answer = accepts(matcher, Some(index), value, part).map_err(named)?;
        is_match.push(answer);
        found.extend(answer.then_some(value));
    }
    let runs = part.runs_with(found.len(), || "among the documents".to_owned()).map_err(|mut mistake| {
        let names = found.iter().map(|value| ObjectName::of(value));
        if !found.is_empty() {
            mistake.message += &format!(" ({})", listed_up_to(NAMED_MATCHES, names));
        }
        mistake
    })?;
    Ok(runs.then_some(is_match))
}

fn update(document: &mut Document, part: Part, walk: &mut Walk) -> Result<(), Mistake> {
    walk.is_secret = holds_secret(&document.value);
    walk.update(document.value.to_mut(), part)?;
    if document.value.is_kubernetes_object() {
        return Ok(());
    }
    let help = "keep both; to delete the object, put `#@overlay/remove` above the `---`";
    Err(part.mismatch("the overlay would leave it without an apiVersion or a kind", help))
}

fn about(mut finding: Finding, origin: Origin, name: ObjectName, walk: &mut Walk) -> Finding {
    // What the overlay writes into a Secret, or asserts of it, is secret too.
    if let Some(location) = finding.location.as_mut().filter(|_| walk.is_secret) {
        location.excerpt = None;
    }
    match origin {
        Origin::Input(object) => (finding.object, finding.field) = (Some((object.id, name)), mem::take(&mut walk.path)),
        _ => finding.message = format!("{name}: {}", finding.message),
    }
    finding
}

/// What makes two documents the same object. One with no name is told by its whole content.
fn identity(value: &Value) -> ObjectName {
    let mut identity = ObjectName::of(value);
    identity.api_version.truncate(identity.api_version.find('/').unwrap_or(0));
    if identity.name.is_empty() {
        identity.name = value.to_string();
    }
    identity
}
