//! A file that has been read, and where its objects stand in it.

use serde_json::Value;

use super::Origin;
use crate::model::{Id, Path, SharedText};
use crate::yaml::Items;
use crate::yaml::encoding::Encoding;
use crate::yaml::split::Piece;

pub struct File {
    pub name: String,
    pub text: SharedText,
    pub encoding: Encoding,
    pub origin: Origin,
    /// False for a file that is no manifest, or no input.
    pub joins_stream: bool,
    pub documents: Vec<Document>,
}

pub struct Document {
    pub piece: Piece,
    pub slot: Slot,
}

impl File {
    pub fn body(&self, document: &Document) -> SharedText {
        self.text.part(document.piece.body.clone())
    }
}

/// What stands in a document, or in an item of a list.
pub enum Slot {
    Object(Id),
    List(Box<ListDocument>),
    /// A whole file that is no YAML.
    LooseFile(Id),
    /// Not a Kubernetes object; it passes through.
    Other(Box<Value>),
}

pub struct ListDocument {
    /// The list with its `items` emptied.
    pub shell: Value,
    pub items: Vec<Slot>,
    /// Where the items stand, if they can be read and written apart. None of them is a list then.
    pub cut: Option<Items>,
}

impl Slot {
    pub fn resource_list(&self) -> Option<&Value> {
        match self {
            Self::List(list) if list.shell["kind"] == "ResourceList" => Some(&list.shell),
            _ => None,
        }
    }

    /// Those of its objects, in their order in the document.
    pub fn ids(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        self.each_object(&Path::default(), &mut |id, _| ids.push(id));
        ids
    }

    /// Calls `visit` with each object and its path in the document.
    pub fn each_object(&self, path: &Path, visit: &mut impl FnMut(Id, &Path)) {
        match self {
            Self::Object(id) | Self::LooseFile(id) => visit(*id, path),
            Self::List(list) => {
                let items = path.at("items");
                for (index, item) in list.items.iter().enumerate() {
                    item.each_object(&items.index(index), visit);
                }
            }
            Self::Other(_) => {}
        }
    }

    pub fn has_object(&self, is_wanted: &impl Fn(Id) -> bool) -> bool {
        match self {
            Self::Object(id) | Self::LooseFile(id) => is_wanted(*id),
            Self::List(list) => list.items.iter().any(|item| item.has_object(is_wanted)),
            Self::Other(_) => false,
        }
    }
}
