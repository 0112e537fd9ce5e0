//! From bytes to objects, remembering where each one came from.

mod envelope;
mod kustomization;
mod loose;
mod read;
mod screen;

use std::collections::HashMap;
use std::io;

use serde_json::Value;

use crate::model::{Finding, Place, Standing, code, listed_up_to, plural};
use crate::yaml::encoding::Encoding;
use crate::yaml::split::Piece;
pub use envelope::Slot;
pub use kustomization::Kustomization;
use read::{LeftAlone, ParsedFile, read_all};
use screen::Reason;

/// The most bytes that one run reads.
pub const INPUT_LIMIT: usize = 512 << 20;

/// How an input came to be part of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Named by the user, or standard input: it must be readable.
    Named,
    /// Found in a folder: left alone unless it holds manifests.
    Found,
    /// Found in the `templates` folder of a Helm chart: left alone.
    ChartTemplate,
    /// A kustomization near the inputs: read only to learn which of them are patches.
    Nearby,
}

/// One file or stream.
#[derive(Debug)]
pub struct Input {
    name: String,
    contents: io::Result<Vec<u8>>,
    origin: Origin,
}

impl Input {
    /// `name` is a path with `/` between folders, or a label such as `<stdin>`. A read error fails the run.
    pub fn new(name: impl Into<String>, contents: io::Result<Vec<u8>>, origin: Origin) -> Self {
        Self { name: name.into(), contents, origin }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn len(&self) -> usize {
        self.contents.as_ref().map_or(0, Vec::len)
    }
}

pub struct File {
    pub name: String,
    pub text: String,
    pub encoding: Encoding,
    pub documents: Vec<Document>,
}

pub struct Document {
    pub piece: Piece,
    pub slot: Slot,
}

impl File {
    pub fn is_loose(&self) -> bool {
        matches!(self.documents[..], [Document { slot: Slot::LooseFile(_), .. }])
    }

    pub fn body(&self, document: &Document) -> &str {
        &self.text[document.piece.body.clone()]
    }
}

/// Everything read, before any overlay has run.
#[derive(Default)]
pub struct Loaded {
    pub files: Vec<File>,
    /// Each object with its standing and place. Its position is its id.
    pub objects: Vec<(Value, Standing, usize)>,
    pub places: Vec<Place>,
    pub kustomizations: Vec<Kustomization>,
    pub findings: Vec<Finding>,
    /// Not yet read: whether they matter depends on the config.
    loose: Vec<Input>,
    place_numbers: HashMap<String, usize>,
}

/// Fails with one finding for each file that cannot be read. A broken limit may hide the other faults.
pub fn load(inputs: Vec<Input>) -> Result<Loaded, Vec<Finding>> {
    let (loose, manifests) = inputs.into_iter().partition(Input::is_loose);
    let (parsed, mut left_alone) = read_all(manifests)?;
    let mut loaded = Loaded { loose, ..Loaded::default() };
    for file in parsed.iter().filter(|file| Kustomization::is_named_so(&file.name)) {
        let first = file.documents.iter().find(|(_, document)| document.value.is_object());
        loaded.kustomizations.extend(first.map(|(piece, document)| {
            Kustomization::new(
                &file.name,
                file.origin,
                &file.text[piece.body.clone()],
                piece.line,
                document.value.clone(),
            )
        }));
    }
    let roles = kustomization::file_roles(&loaded.kustomizations);
    for file in parsed.into_iter().filter(|file| file.origin != Origin::Nearby) {
        let role = roles.get(&kustomization::normalised(&file.name)).copied();
        match screen::parsed(&file, role) {
            Some(reason) => left_alone.entry(reason).or_default().push(file.name),
            None => {
                loaded.findings.extend(screen::unseparated(&file));
                loaded.unpack(file, role == Some(kustomization::Role::Patch));
            }
        }
    }
    loaded.findings.extend(summarise(&left_alone));
    Ok(loaded)
}

fn unreadable(name: &str, error: &io::Error) -> Finding {
    Finding::new(code::IO_ERROR, format!("cannot read {name}: {error}"))
        .help("check the path and its permissions")
        .in_file(name)
}

fn summarise(left_alone: &LeftAlone) -> Option<Finding> {
    const NAMED: usize = 3;
    let groups = left_alone
        .iter()
        .map(|(reason, names)| format!("{} ({})", reason.description(), listed_up_to(NAMED, names.iter())));
    let count = left_alone.values().map(Vec::len).sum();
    let message = format!("left {} alone: {}", plural(count, "file"), groups.collect::<Vec<_>>().join("; "));
    let help = if left_alone.keys().any(|reason| matches!(reason, Reason::Template | Reason::Encrypted)) {
        "to check a template or an encrypted file, render or decrypt it and pipe the result to lbfix"
    } else {
        ""
    };
    let first = left_alone.values().flatten().next()?;
    Some(Finding::new(code::FILES_LEFT_ALONE, message).help(help).in_file(first))
}

impl Loaded {
    /// The first KRM `ResourceList`, with its items taken out.
    pub fn resource_list(&self) -> Option<(&File, &Document, &Value)> {
        let mut documents = self.files.iter().flat_map(|file| file.documents.iter().map(move |doc| (file, doc)));
        documents.find_map(|(file, document)| Some((file, document, document.slot.resource_list()?)))
    }

    fn place(&mut self, path: &str) -> usize {
        if let Some(&number) = self.place_numbers.get(path) {
            return number;
        }
        let mut folders: Vec<String> = kustomization::normalised(path).split('/').map(str::to_owned).collect();
        folders.pop();
        self.place_numbers.insert(path.to_owned(), self.places.len());
        self.places.push(Place { folders });
        self.places.len() - 1
    }
}
