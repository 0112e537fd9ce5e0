//! Where an object of a cluster is written, so that a finding can point there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::deployers::{application_set, helmfile};
use crate::model::file_names::normalised;
use crate::model::{Finding, Location, Path};
use crate::sources::difference::counterpart;
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::document::At;
use crate::sources::kustomize::{TreeRun, findings};
use crate::yaml::text::LineIndex;
use crate::yaml::{self, Parsed};

#[derive(Clone)]
pub enum Site {
    Built(Arc<BuiltObject>),
    /// An Application that this ApplicationSet makes.
    Template(Box<Site>),
    /// A part of a kustomization or of a patch.
    Document(At),
    /// A file of YAML that is no manifest.
    File(String),
    /// Zero if only the file is known.
    Line(String, usize),
    /// All of it is at this field of something else.
    Field(Box<Site>, Path),
}

impl Site {
    pub fn at(&self, field: impl Into<Path>) -> Self {
        Self::Field(Box::new(self.clone()), field.into())
    }

    pub fn file(&self, run: &TreeRun) -> String {
        match self {
            Self::Built(item) => normalised(run.file_of(item.source)),
            Self::Document(at) => normalised(run.file_of(at.document)),
            Self::File(name) | Self::Line(name, _) => name.clone(),
            Self::Template(inner) | Self::Field(inner, _) => inner.file(run),
        }
    }

    /// The built object in which a field of it is written, and that field there.
    pub fn built(&self, field: &Path) -> Option<(&BuiltObject, Path)> {
        match self {
            Self::Built(item) => Some((item, field.clone())),
            Self::Template(set) => set.built(&application_set::field_in_set(field)),
            _ => None,
        }
    }
}

/// The documents of a file, each with its first line.
type ParsedFile = Vec<(usize, LineIndex, Parsed)>;

pub struct Placer<'a> {
    run: &'a TreeRun<'a>,
    files: RefCell<HashMap<String, ParsedFile>>,
}

impl<'a> Placer<'a> {
    pub fn new(run: &'a TreeRun<'a>) -> Self {
        Self {
            run,
            files: RefCell::default(),
        }
    }

    /// `field` is one of what is written at the site.
    pub fn place(&self, site: &Site, field: &Path, finding: Finding) -> Finding {
        let documents = &self.run.tree.documents;
        match site {
            Site::Built(item) => {
                let own = || At {
                    document: item.source,
                    path: counterpart(field, &item.value, &documents[item.source.0].value).0,
                };
                let at = findings::writer_of(item, field, documents).unwrap_or_else(own);
                findings::about(self.run, item.source, Some(at), finding)
            }
            Site::Template(set) => self.place(set, &application_set::field_in_set(field), finding),
            Site::Document(at) => {
                let has_object = finding.object.is_some();
                let inner = At {
                    document: at.document,
                    path: at.path.join(&field.0),
                };
                let mut finding = findings::about(self.run, at.document, Some(inner), finding);
                finding.object = finding.object.take().filter(|_| has_object);
                finding
            }
            Site::File(name) => in_file(finding, name, self.line_of(name, field)),
            Site::Line(name, line) => in_file(finding, name, *line),
            Site::Field(outer, field) => self.place(outer, field, finding),
        }
    }

    fn line_of(&self, name: &str, field: &Path) -> usize {
        let mut files = self.files.borrow_mut();
        let documents = files.entry(name.to_owned()).or_insert_with(|| self.read(name));
        let has_it = |(.., parsed): &&(usize, LineIndex, Parsed)| {
            field.0.first().is_none_or(|step| step.get(&parsed.value).is_some())
        };
        let found = documents.iter().rfind(has_it);
        found.map_or(0, |(first, lines, parsed)| {
            first + lines.line(parsed.spans.root.locate(field).start).0
        })
    }

    fn read(&self, name: &str) -> ParsedFile {
        let bytes = self.run.outside.read(name.as_ref()).unwrap_or_default();
        let (text, _) = yaml::decode_file(name, bytes).unwrap_or_default();
        let parse = |text: &str| -> Option<ParsedFile> {
            let document = |piece: yaml::split::Piece| {
                let body = &text[piece.body];
                Some((
                    piece.line,
                    LineIndex::new(body),
                    yaml::parse_with(body, yaml::Syntax::Config, yaml::Detail::Spans).ok()?,
                ))
            };
            yaml::split::split(text).into_iter().map(document).collect()
        };
        parse(&text)
            .or_else(|| parse(&helmfile::as_yaml(&text)))
            .unwrap_or_default()
    }
}

/// No line of values is shown, as any may hold a secret. The file has no object for the finding to be about.
fn in_file(mut finding: Finding, name: &str, line: usize) -> Finding {
    if !finding.message.is_empty() {
        finding.message = finding.headline();
    }
    finding.object = None;
    finding.located(Location {
        file: name.to_owned(),
        line,
        ..Location::default()
    })
}
