//! What many kinds have: metadata, maps of strings, selectors and references.

use serde_json::Value;

use super::field::{Field, views};
use crate::model::{Fields, Object};

views! {
    pub struct Metadata;
    /// Labels, annotations or data: a map whose keys are not fields of the API.
    pub struct StringMap: new;
    pub struct ConfigMap: of;
    pub struct LabelSelector;
    /// One of the `matchExpressions` of a label or node selector.
    pub struct Requirement;
    /// Any pointer to another object: an owner, a role, a subject, the target of an autoscaler.
    pub struct ObjectReference: new;
}

impl<'a> Metadata<'a> {
    pub fn of(object: &'a Object) -> Self {
        Self::inside(Field::root(object.value()))
    }

    /// `parent` is an object or a pod template.
    #[inline]
    pub(super) fn inside(parent: Field<'a>) -> Self {
        Self(parent.key("metadata"))
    }

    #[inline]
    pub fn labels(self) -> StringMap<'a> {
        StringMap(self.key("labels"))
    }

    #[inline]
    pub fn annotations(self) -> StringMap<'a> {
        StringMap(self.key("annotations"))
    }

    pub fn creation_timestamp(self) -> Field<'a> {
        self.key("creationTimestamp")
    }

    pub fn owner_references(self) -> Field<'a> {
        self.key("ownerReferences")
    }

    /// The object whose controller made this one, as an export from a cluster shows it.
    pub fn controlling_owner(self) -> Option<ObjectReference<'a>> {
        self.owner_references()
            .items()
            .find(|owner| owner.key("controller").is_true())
            .map(ObjectReference)
    }
}

impl<'a> StringMap<'a> {
    #[inline]
    pub fn get(self, key: &'static str) -> Field<'a> {
        self.key(key)
    }

    pub fn contains_key(self, key: &str) -> bool {
        self.value().get(key).is_some()
    }

    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.value().fields().map(|(key, value)| (key.as_str(), value))
    }

    /// Each key with its value as Kubernetes would store it, less those that are null.
    pub fn pairs(self) -> impl Iterator<Item = (String, String)> {
        self.entries()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value.printed()))
    }

    #[inline]
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        self.entries().map(|(key, _)| key)
    }
}

impl<'a> ConfigMap<'a> {
    pub fn data(self) -> StringMap<'a> {
        StringMap(self.key("data"))
    }
}

impl<'a> LabelSelector<'a> {
    pub fn match_labels(self) -> StringMap<'a> {
        StringMap(self.key("matchLabels"))
    }

    pub fn match_expressions(self) -> impl Iterator<Item = Requirement<'a>> {
        self.key("matchExpressions").items().map(Requirement)
    }
}

impl<'a> Requirement<'a> {
    pub fn label(self) -> Field<'a> {
        self.key("key")
    }

    pub fn operator(self) -> Field<'a> {
        self.key("operator")
    }

    pub fn values(self) -> Field<'a> {
        self.key("values")
    }
}

impl<'a> ObjectReference<'a> {
    pub fn api_version(self) -> Field<'a> {
        self.key("apiVersion")
    }

    pub fn api_group(self) -> Field<'a> {
        self.key("apiGroup")
    }

    pub fn kind(self) -> Field<'a> {
        self.key("kind")
    }

    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn namespace(self) -> Field<'a> {
        self.key("namespace")
    }

    /// A Gateway's listener, or a Service's port.
    pub fn section_name(self) -> Field<'a> {
        self.key("sectionName")
    }

    /// Gateway API's name for `apiGroup`.
    pub fn group(self) -> Field<'a> {
        self.key("group")
    }

    pub fn port(self) -> Field<'a> {
        self.key("port")
    }

    /// The namespace that it states, or else that of the object which holds it.
    pub fn namespace_from(self, holder: &'a Object) -> &'a str {
        self.namespace().as_str().unwrap_or(holder.namespace())
    }

    pub fn weight_or(self, usual: u32) -> u32 {
        let stated = self.weight().value().as_u64();
        stated.map_or(usual, |weight| u32::try_from(weight).unwrap_or(u32::MAX))
    }

    pub fn weight(self) -> Field<'a> {
        self.key("weight")
    }
}
