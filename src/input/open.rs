//! Files that a kustomization names, which need not be manifests and need not be among the inputs.

use std::path::Path;

use serde_json::Value;

use super::classify::{is_encrypted, take_items};
use super::screen::WhyLeftAlone;
use super::{Document, File, ListDocument, Loaded, Origin, Slot};
use crate::engine::Arrival;
use crate::model::{Fields, Id, Purpose, SharedText};
use crate::patch::source::ReadFile;
use crate::yaml::encoding::Encoding;
use crate::yaml::split::split;
use crate::yaml::{self, Syntax};

/// An input that holds no manifests, kept in case a kustomization names it.
pub struct Spare {
    pub name: String,
    /// None if it was not read as text.
    pub text: Option<(SharedText, Encoding)>,
    pub origin: Origin,
}

impl Loaded {
    /// The position of the file of this normalised name, if it has been read.
    pub fn file_named(&self, name: &str) -> Option<usize> {
        self.file_numbers.get(name).copied()
    }

    /// Whether a file of this normalised name was given or met in a walk, and not excluded.
    pub fn is_input(&self, name: &str) -> bool {
        let origin = self.file_named(name).map(|file| self.files[file].origin);
        origin
            .or(self.spare.get(name).map(|spare| spare.origin))
            .is_some_and(|origin| origin != Origin::Nearby)
    }

    /// The normalised name of each file that was given or met in a walk, whether or not it holds manifests.
    pub fn input_names(&self) -> impl Iterator<Item = (&str, Origin)> {
        let read = self
            .file_numbers
            .iter()
            .map(|(name, &file)| (name.as_str(), self.files[file].origin));
        let spare = self.spare.iter().map(|(name, spare)| (name.as_str(), spare.origin));
        read.chain(spare).filter(|(_, origin)| *origin != Origin::Nearby)
    }

    /// None if the file of this normalised name has not been read as text.
    pub fn text_of(&self, name: &str) -> Option<SharedText> {
        let spare = || Some(self.spare.get(name)?.text.as_ref()?.0.clone());
        self.file_named(name)
            .map(|file| self.files[file].text.clone())
            .or_else(spare)
    }

    /// Reads the file if need be, and gives each of its documents an id. `origin` is for one that is no input.
    /// Fails with what is wrong with the file.
    pub fn open(&mut self, name: &str, origin: Origin, read: ReadFile) -> Result<usize, &'static str> {
        let file = match self.file_named(name) {
            Some(file) => file,
            None => self.read_late(name, origin, read)?,
        };
        let place = self.place(name);
        for document in &mut self.files[file].documents {
            if let Slot::Other(value) = &mut document.slot {
                document.slot = instruction(value.take(), place, &mut self.objects);
            }
        }
        Ok(file)
    }

    fn read_late(&mut self, name: &str, origin: Origin, read: ReadFile) -> Result<usize, &'static str> {
        let unread = || Spare {
            name: name.to_owned(),
            text: None,
            origin,
        };
        let Spare {
            name: shown,
            text,
            mut origin,
        } = self.spare.remove(name).unwrap_or_else(unread);
        let (text, encoding) = match text {
            Some(text) => text,
            None => {
                let bytes = read(Path::new(name)).map_err(|_| "cannot be read")?;
                let (text, encoding) = yaml::decode_file(name, bytes).map_err(|_| "is not text")?;
                (text.into(), encoding)
            }
        };
        let mut documents = Vec::new();
        for mut piece in split(&text) {
            // kubectl never sees this text.
            piece.syntax = if piece.syntax == Syntax::Json {
                Syntax::Json
            } else {
                Syntax::Config
            };
            let parsed = yaml::parse(&text[piece.body.clone()], piece.syntax, &self.late_budget);
            documents.push((piece, parsed.map_err(|_| "is not YAML that lbfix can read")?.value));
        }
        match self.left_alone.get(&shown) {
            Some(WhyLeftAlone::NoManifests) => drop(self.left_alone.remove(&shown)),
            Some(_) => origin = Origin::Nearby,
            None => {}
        }
        let place = self.place(name);
        let documents = documents.into_iter().map(|(piece, value)| Document {
            piece,
            slot: self.late_slot(value, place),
        });
        let documents = documents.collect();
        Ok(self.add_file(File {
            name: shown,
            text,
            encoding,
            origin,
            joins_stream: false,
            documents,
        }))
    }

    fn late_slot(&mut self, mut value: Value, place: usize) -> Slot {
        if value["kind"].text().ends_with("List")
            && let Some(items) = take_items(&mut value)
        {
            let items = items.into_iter().map(|item| self.late_slot(item, place)).collect();
            return Slot::List(Box::new(ListDocument {
                shell: value,
                items,
                cut: None,
            }));
        }
        instruction(value, place, &mut self.objects)
    }
}

/// Anything but an empty or encrypted document may be one, whether or not it is an object.
fn instruction(value: Value, place: usize, objects: &mut Vec<Arrival>) -> Slot {
    if value.is_null() || is_encrypted(&value) {
        return Slot::Other(Box::new(value));
    }
    objects.push(Arrival {
        body: value.into(),
        purpose: Purpose::Instruction,
        place,
    });
    Slot::Object(Id(objects.len() - 1))
}
