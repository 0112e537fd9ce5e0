//! Runs an overlay file on a stream: which documents each overlay means, and where new ones go.

use std::collections::HashMap;
use std::mem;

use serde_json::Value;

use super::annotation::Operation;
use super::apply::{OverlayNode, OverlayWalk, accepts};
use super::count::Expectation;
use super::documents::{DocumentOrigin, Slots, YttDocument};
use super::matcher::difference;
use super::mistake::Mistake;
use super::read::FileReader;
use super::template::YttTemplate;
use crate::engine::Side;
use crate::model::{Fields, Finding, ObjectName, Path, Severity, code};
use crate::patch::size;
use crate::patch::source::SourceFile;
use crate::secrets::fields::holds_secret;
use crate::wording::listed_up_to;
use crate::yaml::Locator;

/// How many matches a message names.
const NAMED_MATCHES: usize = 5;
/// How often every object may receive the whole overlay, beyond the fixed allowance.
const COPIES_PER_OBJECT: usize = 16;

/// One overlay file, read and checked.
pub struct Program {
    /// The file's name.
    pub name: String,
    text: String,
    templates: Vec<YttTemplate>,
}

pub fn parse(source: &SourceFile) -> Result<Program, Finding> {
    let locator = Locator::new(&source.name, &source.text, 1);
    let templates = FileReader::new(&source.text, &locator).templates()?;
    Ok(Program {
        name: source.name.clone(),
        text: source.text.clone(),
        templates,
    })
}

impl Program {
    /// Says so if no document is an overlay, which usually means that a `match` is missing or below its `---`.
    pub fn lack_of_overlay(&self) -> Option<Finding> {
        if self.templates.iter().any(YttTemplate::is_overlay) {
            return None;
        }
        let effect = if self.templates.is_empty() {
            "changes nothing"
        } else {
            "only adds its documents"
        };
        let finding = Finding::new(
            code::YTT_NO_OVERLAY,
            format!("{} holds no overlay, so it {effect}", self.name),
        )
        .help("a document is an overlay if `#@overlay/match by=...` stands above its `---`")
        .in_file(&self.name);
        let is_plain = !self.templates.is_empty() && !self.text.contains("#@");
        Some(finding.with_severity(if is_plain { Severity::Note } else { Severity::Warning }))
    }

    fn locator(&self) -> Locator<'_> {
        Locator::new(&self.name, &self.text, 1)
    }

    /// Adds the file's plain documents, then runs its overlays in order. Returns warnings.
    /// After an error the documents are gone.
    pub fn run(&self, documents: &mut Vec<YttDocument>) -> Result<Vec<Finding>, Finding> {
        let overlay_nodes: usize = self.templates.iter().map(|template| size::nodes(&template.value)).sum();
        let allowance =
            size::MAX_NODES.saturating_add(overlay_nodes.saturating_mul(documents.len() * COPIES_PER_OBJECT));
        let mut walk = OverlayWalk {
            path: Path::default(),
            is_secret: false,
            allowance,
        };
        let warnings = self.add_plain(documents);
        let mut slots = Slots::new(mem::take(documents));
        for YttTemplate { node, value } in self.templates.iter().filter(|template| template.is_overlay()) {
            self.overlay(
                &mut slots,
                OverlayNode {
                    node,
                    value,
                    defaults: &Expectation::default(),
                },
                &mut walk,
            )?;
        }
        *documents = slots.into_documents();
        Ok(warnings)
    }

    /// ytt would add a document on every run. Two objects of one name are of no use, so the stream's own stays.
    fn add_plain(&self, documents: &mut Vec<YttDocument>) -> Vec<Finding> {
        let plain: Vec<_> = self
            .templates
            .iter()
            .filter(|template| !template.is_overlay())
            .collect();
        let mut warnings = Vec::new();
        if plain.is_empty() {
            return warnings;
        }
        let present: HashMap<_, _> = documents
            .iter()
            .map(|document| identity(&document.value))
            .zip(0..)
            .collect();
        let locator = self.locator();
        for YttTemplate { node, value } in plain {
            match present
                .get(&identity(value))
                .map(|&index: &usize| &documents[index].value)
            {
                None => documents.push(YttDocument::added(value.clone(), DocumentOrigin::Last)),
                Some(existing) if difference(value, existing).is_none() => {}
                Some(_) => {
                    let name = ObjectName::of(value);
                    let message = format!("{name} is in the input with other content, so this document is not added");
                    let help = "to change that object, put `#@overlay/match by=...` above this document's `---`";
                    let mistake = Mistake::new(node.span.clone(), message, help);
                    warnings.push(mistake.finding(code::YTT_NOT_ADDED, &locator));
                }
            }
        }
        warnings
    }

    fn overlay(&self, slots: &mut Slots, part: OverlayNode, walk: &mut OverlayWalk) -> Result<(), Finding> {
        let operation = part.operation();
        if operation == Operation::Append {
            slots.push(self.new_document(part, DocumentOrigin::Last, walk)?);
            return Ok(());
        }
        let Some(matches) = matches(slots, part).map_err(|mistake| self.failure(mistake))? else {
            return Ok(());
        };
        if matches.is_empty() && operation == (Operation::Replace { or_add: true }) {
            slots.push(self.new_document(part, DocumentOrigin::Last, walk)?);
        }
        for in_slot in matches.chunk_by(|a, b| a.slot == b.slot) {
            let slot = in_slot[0].slot;
            let mut matched = in_slot.iter().map(|found| found.position).peekable();
            for (position, document) in slots.take(slot).into_iter().enumerate() {
                if matched.next_if_eq(&position).is_none() {
                    slots.put(slot, document);
                    continue;
                }
                for result in self.operate(document, part, walk)? {
                    slots.put(slot, result);
                }
            }
        }
        Ok(())
    }

    /// The documents that take the place of one that matches.
    fn operate<'a>(
        &self,
        mut document: YttDocument<'a>,
        part: OverlayNode,
        walk: &mut OverlayWalk,
    ) -> Result<Vec<YttDocument<'a>>, Finding> {
        match part.operation() {
            Operation::Insert { before, after } => {
                let above = before
                    .then(|| self.new_document(part, document.next_to(Side::Before), walk))
                    .transpose()?;
                let below = after
                    .then(|| self.new_document(part, document.next_to(Side::After), walk))
                    .transpose()?;
                Ok([above, Some(document), below].into_iter().flatten().collect())
            }
            _ if document.is_protected => Ok(vec![document]),
            Operation::Remove => Ok(Vec::new()),
            _ => {
                let name = ObjectName::of(&document.value);
                match update(&mut document, part, walk) {
                    Ok(()) => Ok(vec![document]),
                    Err(mistake) => Err(about(self.failure(mistake), document.origin, name, walk)),
                }
            }
        }
    }

    fn new_document<'a>(
        &self,
        part: OverlayNode,
        origin: DocumentOrigin<'a>,
        walk: &mut OverlayWalk,
    ) -> Result<YttDocument<'a>, Finding> {
        let value = walk.copy(part).map_err(|mistake| self.failure(mistake))?;
        if !value.is_kubernetes_object() {
            return Err(self.failure(part.mistake("the document to add has no apiVersion or no kind", "give it both")));
        }
        Ok(YttDocument::added(value, origin))
    }

    fn failure(&self, mistake: Mistake) -> Finding {
        mistake.finding(code::YTT_FAILED, &self.locator())
    }
}

/// Where a document that matches stands.
struct MatchedDocument {
    slot: usize,
    /// Within the slot.
    position: usize,
}

/// In order. None if a `when` skips the overlay.
fn matches(slots: &Slots, part: OverlayNode) -> Result<Option<Vec<MatchedDocument>>, Mistake> {
    let matcher = part
        .node
        .matching()
        .filter(|matching| !matching.is_shorthand)
        .and_then(|matching| matching.by.as_ref());
    let Some(matcher) = matcher else {
        let help = r#"give it one, such as `by=overlay.subset({"kind": "Service"})`"#;
        return Err(part.mismatch("the `match` on a document needs a matcher as its `by`", help));
    };
    let mut found = Vec::new();
    // Slots are passed over only for a matcher that does not ask for the index.
    let mut index = 0;
    for slot in slots.candidates(matcher.required_name()) {
        for (position, YttDocument { value, .. }) in slots.get(slot).iter().enumerate() {
            match accepts(matcher, Some(index), value, part) {
                Ok(true) => found.push(MatchedDocument { slot, position }),
                Ok(false) => {}
                Err(mistake) => {
                    let message = format!("{}: {}", ObjectName::of(value), mistake.message);
                    return Err(Mistake { message, ..mistake });
                }
            }
            index += 1;
        }
    }
    match part.runs_with(found.len(), || "among the documents".to_owned()) {
        Ok(runs) => Ok(runs.then_some(found)),
        Err(mut mistake) => {
            if !found.is_empty() {
                let names = found
                    .iter()
                    .map(|found| ObjectName::of(&slots.get(found.slot)[found.position].value));
                mistake.message += &format!(" ({})", listed_up_to(NAMED_MATCHES, names));
            }
            Err(mistake)
        }
    }
}

fn update(document: &mut YttDocument, part: OverlayNode, walk: &mut OverlayWalk) -> Result<(), Mistake> {
    walk.is_secret = holds_secret(&document.value);
    walk.update(document.value.to_mut(), part)?;
    if document.value.is_kubernetes_object() {
        return Ok(());
    }
    let help = "keep both; to delete the object, put `#@overlay/remove` above the `---`";
    Err(part.mismatch("the overlay would leave it without an apiVersion or a kind", help))
}

fn about(mut finding: Finding, origin: DocumentOrigin, name: ObjectName, walk: &mut OverlayWalk) -> Finding {
    // What the overlay writes into a Secret, or asserts of it, is secret too.
    if let Some(location) = finding.location.as_mut().filter(|_| walk.is_secret) {
        location.excerpt = None;
    }
    match origin {
        DocumentOrigin::Input(object) => {
            finding.object = Some((object.id, name));
            finding.field = mem::take(&mut walk.path);
        }
        _ => finding.message = format!("{name}: {}", finding.message),
    }
    finding
}

/// What makes two documents the same object. One with no name is told by its whole content.
fn identity(value: &Value) -> ObjectName {
    let mut identity = ObjectName::of(value);
    identity
        .api_version
        .truncate(identity.api_version.find('/').unwrap_or(0));
    if identity.name.is_empty() {
        identity.name = value.to_string();
    }
    identity
}
