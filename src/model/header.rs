//! The few fields by which an object is found, and known to be of no concern.

use serde_json::Value;

use super::object::{Kind, group_and_version};
use super::value::field;

pub const SKIP: &str = "lbfix.dev/skip";
/// Not an annotation, but kept among them: what the `# lbfix: skip` comments of the object name.
const SKIP_COMMENT: &str = "#";
pub const PREVIOUS_NAMES: &str = "internal.config.kubernetes.io/previousNames";
pub const PREVIOUS_NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";
/// The file that kpt read an item from, in the present spelling and the older one.
pub const PATH_KEYS: [&str; 2] = ["internal.config.kubernetes.io/path", "config.kubernetes.io/path"];

/// A field that is absent or no string is empty.
#[derive(Clone, Debug)]
pub struct Header {
    /// The API version, kind, name and namespace, one after the other.
    names: Box<str>,
    /// Where the last three start.
    starts: [usize; 3],
    /// Those named above that the object has. Most have none.
    annotations: Box<[(&'static str, Box<str>)]>,
}

impl Header {
    pub fn of(object: &Value) -> Self {
        let metadata = field(object, "metadata").unwrap_or(&Value::Null);
        let annotations = field(metadata, "annotations").unwrap_or(&Value::Null);
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| text(object, key).unwrap_or_default());
        let [name, namespace] = ["name", "namespace"].map(|key| text(metadata, key).unwrap_or_default());
        let kind_end = api_version.len() + kind.len();
        let keys = [SKIP, PREVIOUS_NAMES, PREVIOUS_NAMESPACES].into_iter().chain(PATH_KEYS);
        Self {
            names: [api_version, kind, name, namespace].concat().into(),
            starts: [api_version.len(), kind_end, kind_end + name.len()],
            annotations: keys
                .filter_map(|key| Some((key, text(annotations, key)?.into())))
                .collect(),
        }
    }

    #[inline]
    pub fn api_version(&self) -> &str {
        &self.names[..self.starts[0]]
    }

    #[inline]
    pub fn kind(&self) -> &str {
        &self.names[self.starts[0]..self.starts[1]]
    }

    #[inline]
    pub fn name(&self) -> &str {
        &self.names[self.starts[1]..self.starts[2]]
    }

    #[inline]
    pub fn namespace(&self) -> &str {
        &self.names[self.starts[2]..]
    }

    #[inline]
    pub fn is(&self, kind: Kind) -> bool {
        self.kind() == kind.name && kind.groups.contains(&group_and_version(self.api_version()).0)
    }

    /// Whether the two are found under the same kind, namespaces and names.
    pub fn has_names_of(&self, other: &Self) -> bool {
        (self.kind(), self.namespace(), self.name()) == (other.kind(), other.namespace(), other.name())
            && [PREVIOUS_NAMES, PREVIOUS_NAMESPACES]
                .iter()
                .all(|key| self.annotation(key) == other.annotation(key))
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations
            .iter()
            .find(|(own, _)| *own == key)
            .map(|(_, value)| &**value)
    }

    /// The entries of one of the annotations above that is a list with commas.
    pub fn listed_in<'h>(&'h self, key: &str) -> impl Iterator<Item = &'h str> + use<'h> {
        self.annotation(key).into_iter().flat_map(|list| list.split(','))
    }

    /// The overlays and codes that the `lbfix.dev/skip` annotation and the skip comments list.
    pub fn skipped(&self) -> impl Iterator<Item = &str> {
        self.listed_in(SKIP).chain(self.listed_in(SKIP_COMMENT)).map(str::trim)
    }

    pub fn skip_comment(&self) -> Option<&str> {
        self.annotation(SKIP_COMMENT)
    }

    /// `names` has commas between them.
    pub fn add_skip_comment(&mut self, names: Option<&str>) {
        let Some(names) = names else { return };
        let all = self
            .skip_comment()
            .map_or(names.into(), |earlier| format!("{earlier},{names}").into());
        let others = self.annotations.iter().filter(|(key, _)| *key != SKIP_COMMENT).cloned();
        self.annotations = others.chain([(SKIP_COMMENT, all)]).collect();
    }

    /// The file that kpt read the object from.
    pub fn package_path(&self) -> Option<&str> {
        PATH_KEYS
            .iter()
            .filter_map(|key| self.annotation(key))
            .find(|path| !path.is_empty())
    }
}

fn text<'v>(map: &'v Value, key: &str) -> Option<&'v str> {
    field(map, key)?.as_str()
}
