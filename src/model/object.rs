//! One Kubernetes object, and forgiving reads of its fields.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::header::{PREVIOUS_NAMES, PREVIOUS_NAMESPACES};
use super::{Body, Code, Finding, ObjectName, Path, field};

/// A slot in the stream. It survives a change of kind or name and is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub usize);

/// A kind with the API groups that have served it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kind {
    pub name: &'static str,
    pub groups: &'static [&'static str],
}

/// The group of `v1` is empty.
#[inline]
pub fn group_and_version(api_version: &str) -> (&str, &str) {
    // On so short a text, this is several times as fast as `split_once`.
    match api_version.bytes().position(|byte| byte == b'/') {
        Some(slash) => (&api_version[..slash], &api_version[slash + 1..]),
        None => ("", api_version),
    }
}

/// What an object is in the input for, which decides who may change it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Bound for the cluster.
    Manifest,
    /// A kustomize patch: part of an object, so absence of a field means nothing.
    Fragment,
    /// Marked `local-config`: read, but edited only when a target gives its name.
    LocalConfig,
    /// The host's own, such as a Kptfile: edited only when a target gives its kind.
    Host,
    /// No object, but a text file that a ConfigMap is made from. No target reaches it.
    LooseFile,
    /// A kustomization builds it, or `exclude` names it. Lookups find it, but here nothing changes it.
    Evidence,
    /// Tells kustomize what to do, as a kustomization or a patch does. It need not be an object. No lookup finds it.
    Instruction,
}

#[derive(Debug)]
pub struct Contents {
    pub id: Id,
    pub body: Body,
    pub purpose: Purpose,
    /// Which of the stream's places the object is in.
    pub place: usize,
    pub default_namespace: Arc<str>,
}

/// An object as it was when it was read from the stream. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Object(pub Arc<Contents>);

impl std::ops::Deref for Object {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        &self.0
    }
}

impl std::ops::Index<&str> for Object {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        field(self.value(), key).unwrap_or(&Value::Null)
    }
}

impl Object {
    /// An object in the same place, for an edit that is made outside a stream.
    pub fn sibling(&self, id: Id, body: impl Into<Body>) -> Self {
        let default_namespace = self.default_namespace.clone();
        let mut body = body.into();
        if id == self.id && body.header.skip_comment().is_none() {
            body.add_skip_comment(self.body.header.skip_comment());
        }
        Self(Arc::new(Contents {
            id,
            body,
            purpose: self.purpose,
            place: self.place,
            default_namespace,
        }))
    }

    /// The same object with no value built, if it can build one again.
    pub fn unread(&self) -> Self {
        self.body
            .as_unread()
            .map_or_else(|| self.clone(), |body| self.sibling(self.id, body))
    }

    /// The same object, such that a value built for it goes when the copy does.
    pub fn for_a_while(&self) -> Self {
        if self.body.holds_value() {
            self.clone()
        } else {
            self.unread()
        }
    }

    /// Builds the value and keeps it, as indexing and `annotation` do. The other reads need only the header.
    #[inline]
    pub fn value(&self) -> &Value {
        self.body.value()
    }

    /// The value for one look: if it has to be built, it is not kept.
    pub fn peek(&self) -> Cow<'_, Value> {
        self.body.peek()
    }

    /// Whether this is its value. It builds none to find out, where its text allows.
    pub fn reads_as(&self, value: &Value) -> bool {
        self.body.reads_as(value)
    }

    /// What `make` drew from its value the first time.
    pub fn summary<T: Any + Send + Sync>(&self, make: fn(&Value) -> T) -> Arc<T> {
        self.body.summary(make)
    }

    /// Notes that the schema finds nothing in it, so that it need not be read again to ask.
    pub fn mark_sound(&self) {
        self.body.mark_sound();
    }

    pub fn is_known_sound(&self) -> bool {
        self.body.is_known_sound()
    }

    #[inline]
    pub fn api_version(&self) -> &str {
        self.body.header.api_version()
    }

    pub fn group(&self) -> &str {
        group_and_version(self.api_version()).0
    }

    #[inline]
    pub fn kind(&self) -> &str {
        self.body.header.kind()
    }

    #[inline]
    pub fn is(&self, kind: Kind) -> bool {
        self.body.header.is(kind)
    }

    #[inline]
    pub fn name(&self) -> &str {
        self.body.header.name()
    }

    #[inline]
    pub fn stated_namespace(&self) -> &str {
        self.body.header.namespace()
    }

    /// The file that kpt read the object from.
    pub fn package_path(&self) -> Option<&str> {
        self.body.header.package_path()
    }

    /// Where the object will live: its own namespace, else the run's.
    #[inline]
    pub fn namespace(&self) -> &str {
        Some(self.stated_namespace())
            .filter(|stated| !stated.is_empty())
            .unwrap_or(&self.default_namespace)
    }

    /// For a command's `-n`. None where only `default` is assumed, as kubectl's context may well know better.
    pub fn known_namespace(&self) -> Option<&str> {
        Some(self.namespace()).filter(|namespace| !self.stated_namespace().is_empty() || *namespace != "default")
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        field(field(&self["metadata"], "annotations")?, key)?.as_str()
    }

    /// Every namespace and name that a reference may use, the present pair first.
    /// Under kustomize's `namePrefix` or `namespace`, references still hold the earlier ones.
    pub fn identities(&self) -> Vec<(&str, &str)> {
        let mut identities = vec![(self.namespace(), self.name())];
        let mut namespaces = self.body.header.listed_in(PREVIOUS_NAMESPACES);
        for name in self.body.header.listed_in(PREVIOUS_NAMES) {
            for identity in [
                (self.namespace(), name),
                (namespaces.next().unwrap_or(self.namespace()), name),
            ] {
                if !identities.contains(&identity) {
                    identities.push(identity);
                }
            }
        }
        identities
    }

    pub fn skipped(&self) -> impl Iterator<Item = &str> {
        self.body.header.skipped()
    }

    pub fn skips(&self, name: &str) -> bool {
        self.skipped().any(|skipped| skipped == name || skipped == "all")
    }

    pub fn full_name(&self) -> ObjectName {
        ObjectName::from(&self.body.header)
    }

    pub fn finding(&self, code: Code, field: impl Into<Path>, message: impl Into<String>) -> Finding {
        let mut finding = Finding::new(code, message);
        finding.object = Some((self.id, self.full_name()));
        finding.field = field.into();
        finding
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.full_name().fmt(out)
    }
}

/// Reads that take a missing or mistyped field as empty. `schema` is what reports the mistyped ones.
pub trait Fields {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    fn fields(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A scalar as a message or selector spells it: a string without its quotes.
    fn printed(&self) -> String;

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }

    /// Each item with its path, given the list's.
    fn items_at(&self, list: impl Into<Path>) -> impl Iterator<Item = (Path, &Value)> {
        let list = list.into();
        self.items()
            .iter()
            .enumerate()
            .map(move |(index, item)| (list.index(index), item))
    }

    fn is_kubernetes_object(&self) -> bool;
}

impl Fields for Value {
    #[inline]
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    #[inline]
    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn printed(&self) -> String {
        self.as_str().map_or_else(|| self.to_string(), str::to_owned)
    }

    fn is_kubernetes_object(&self) -> bool {
        ["apiVersion", "kind"]
            .iter()
            .all(|key| field(self, key).is_some_and(|field| !field.text().is_empty()))
    }
}
