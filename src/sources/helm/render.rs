//! The objects that Helm printed, each with the trace of its document.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use serde_json::Value;

use super::chart::{Chart, METADATA, Spot};
use super::instrument;
use super::trace::{Branches, Trace};
use crate::input::skip_comment;
use crate::model::{Body, Code, Fields, Header, Path};
use crate::yaml::split::split;
use crate::yaml::{self, Entry, Node, Parsed};

/// The part of a template between two `---` lines. All that it renders is fixed, or left, together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TemplateDocument {
    pub file: usize,
    /// Where the part starts. In an archive, a number that stands for the template.
    pub start: usize,
}

pub struct TracedDocument {
    pub trace: Trace,
    pub parsed: Parsed,
}

pub struct RenderedObject {
    pub value: Value,
    /// As Helm names it.
    pub template: String,
    pub source: TemplateDocument,
    /// That of its document.
    text: Arc<str>,
    /// What its `# lbfix: skip` comments name.
    skip_comment: Option<String>,
    /// None if its template was not instrumented.
    pub document: Option<Arc<TracedDocument>>,
    /// Its place in the document, if that is a `List`.
    pub prefix: Path,
}

impl RenderedObject {
    /// A value that stands for it, with the skip comments of its text.
    pub fn body_with(&self, value: Value) -> Body {
        Body::with_skip_comment(value, self.skip_comment.as_deref())
    }

    /// Whether its skip annotation or comment lists a finding's code.
    pub fn skips(&self, code: Code) -> bool {
        let mut header = Header::of(&self.value);
        header.add_skip_comment(self.skip_comment.as_deref());
        header.skipped().any(|name| name == code.name)
    }

    /// How often a key of its document is overridden by a later one of that name.
    fn repeated_keys(&self) -> usize {
        fn count(node: &Node) -> usize {
            let repeats = |entry: &Entry| usize::from(entry.hidden.is_some() && !entry.is_merge) + count(&entry.value);
            node.entries.iter().map(repeats).sum()
        }
        yaml::parse_with_spans(&self.text).map_or(0, |parsed| count(&parsed.spans.root))
    }

    pub fn node(&self) -> Option<&Node> {
        self.document.as_ref()?.parsed.spans.root.descendant(&self.prefix.0)
    }

    /// The text in its own template that gave a field, or the action there that printed it.
    pub fn span_of(&self, field: &Path) -> Option<(usize, Range<usize>)> {
        let trace = &self.document.as_ref()?.trace;
        let span = self.node()?.locate(field);
        let piece = trace.piece_at(span.start)?;
        Some(match (piece.outer_action(), trace.literal(span.clone())) {
            (None, Some(Spot { file, at })) => (file, at..at + span.len()),
            (action, _) => {
                let Spot { file, at } = action.unwrap_or(piece.spot(span.start));
                (file, at..usize::MAX)
            }
        })
    }
}

#[derive(Default)]
pub struct Render {
    pub objects: Vec<RenderedObject>,
    /// The branches that ran for each template, by Helm's name for it.
    ran: HashMap<String, Branches>,
    /// The templates whose objects are taken out, as made-up values left them invalid.
    pub dropped: HashSet<String>,
}

/// The documents of Helm's output, each after the name of its template and its text.
/// The error is the template of one that cannot be read.
fn documents(output: &str) -> Result<Vec<(&str, &str, Value)>, &str> {
    let mut template = "";
    let read = |piece: yaml::split::Piece| {
        let text = &output[piece.body];
        template = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# Source: "))
            .unwrap_or(template);
        let value = yaml::read(text).map_err(|_| template)?;
        Ok((template, text, value))
    };
    split(output).into_iter().map(read).collect()
}

/// The object that a document is, or those in its list.
fn objects_in(document: &Value) -> Vec<(Path, &Value)> {
    let is_list = document["kind"].text().ends_with("List") && document["items"].is_array();
    let all = if is_list {
        document["items"].items_at("items").collect()
    } else {
        vec![(Path::default(), document)]
    };
    all.into_iter()
        .filter(|(_, value)| value.is_kubernetes_object())
        .collect()
}

impl Render {
    /// `instrumented templates` is the output of the chart with its instrumented templates, or empty.
    pub fn of(output: &str, instrumented: &str, chart: &Chart) -> Result<Self, String> {
        let mut render = Self::default();
        let mut traced = HashMap::<&str, Vec<Arc<TracedDocument>>>::new();
        for (template, _, value) in documents(instrumented).unwrap_or_default() {
            if let Some(template) = template.strip_suffix(instrument::SUFFIX) {
                traced.insert(
                    template,
                    traces(&value, chart, render.ran.entry(template.to_owned()).or_default()),
                );
            }
        }
        let unreadable = |template| {
            let file = chart.files.get(source_in_files(template, chart).file);
            format!(
                "{}: what it prints is not valid YAML",
                file.map_or("a template", |file| &file.path)
            )
        };
        let documents = documents(output).map_err(unreadable)?;
        let skip_comments = skip_comment::names_in_render(&documents);
        for ((template, text, value), skip_comment) in documents.into_iter().zip(skip_comments) {
            let text = Arc::<str>::from(text);
            let document = traced
                .get_mut(template)
                .and_then(|documents| take_traced(documents, &value));
            for (prefix, value) in objects_in(&value) {
                let source = source_in_files(template, chart);
                let (value, template, document) = (value.clone(), template.to_owned(), document.clone());
                let mut object = RenderedObject {
                    value,
                    template,
                    source,
                    text: text.clone(),
                    skip_comment: skip_comment.clone(),
                    document,
                    prefix,
                };
                if let Some((file, span)) = object.span_of(&"kind".into()) {
                    let start = chart
                        .template(file)
                        .map_or(0, |own| own.outline.document_at(span.start).start);
                    object.source = TemplateDocument { file, start };
                }
                render.objects.push(object);
            }
        }
        Ok(render)
    }

    pub fn ran(&self) -> impl Iterator<Item = (usize, usize)> {
        self.ran.values().flatten().copied()
    }

    pub fn drop_templates(&mut self, templates: &HashSet<String>) {
        self.objects.retain(|object| !templates.contains(&object.template));
        self.ran.retain(|template, _| !templates.contains(template));
        self.dropped.extend(templates.iter().cloned());
    }

    /// An object that repeats more keys than its template did. Its value does not show that, and a strict server
    /// refuses it.
    pub fn with_a_new_repeat(&self, old: &Self) -> Option<&RenderedObject> {
        let old_texts: HashSet<&str> = old.objects.iter().map(|object| &*object.text).collect();
        self.objects
            .iter()
            .filter(|object| !old_texts.contains(&*object.text))
            .find(|object| {
                let repeats = object.repeated_keys();
                let mut before = old.objects.iter().filter(|other| other.template == object.template);
                repeats > 0 && before.all(|other| other.repeated_keys() < repeats)
            })
    }

    pub fn values(&self) -> Vec<Value> {
        self.objects.iter().map(|object| object.value.clone()).collect()
    }
}

fn traces(instrumented: &Value, chart: &Chart, ran: &mut Branches) -> Vec<Arc<TracedDocument>> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(instrumented["text"].text())
        .unwrap_or_default();
    let trace = Trace::of(&String::from_utf8_lossy(&bytes), chart, ran).unwrap_or_default();
    let parse = |trace: Trace| {
        Some(Arc::new(TracedDocument {
            parsed: yaml::parse_with_spans(&trace.text).ok()?,
            trace,
        }))
    };
    trace.documents().into_iter().filter_map(parse).collect()
}

/// Helm sorts by kind and keeps the order within one. The values may differ, where a chart makes them at random.
fn take_traced(documents: &mut Vec<Arc<TracedDocument>>, value: &Value) -> Option<Arc<TracedDocument>> {
    let equal = documents.iter().position(|document| document.parsed.value == *value);
    let position = equal.or_else(|| {
        documents
            .iter()
            .position(|document| document.parsed.value["kind"] == value["kind"])
    })?;
    Some(documents.remove(position))
}

/// For an object with no trace: its template, or the archive that holds that, or else the chart itself.
fn source_in_files(template: &str, chart: &Chart) -> TemplateDocument {
    let path = template.split_once('/').map_or("", |(_, path)| path);
    let archive = || {
        let names = path.split("/templates/").next()?.split('/').skip(1).step_by(2);
        let is_archive_of = |path: &str, name| path.ends_with(".tgz") && path.contains(&format!("charts/{name}-"));
        names
            .filter_map(|name| chart.files.iter().position(|file| is_archive_of(&file.path, name)))
            .last()
    };
    let file = chart
        .number_of(path)
        .or_else(archive)
        .or(chart.number_of(METADATA))
        .unwrap_or(0);
    let start = foldhash::quality::FixedState::default().hash_one(template) as usize;
    TemplateDocument {
        file,
        start: if chart.template(file).is_some() { 0 } else { start },
    }
}
