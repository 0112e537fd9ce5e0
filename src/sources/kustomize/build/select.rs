//! Which objects a target, a patch's header or a reference picks.

use serde_json::{Value, json};

use super::index::{Facet, WantedTexts};
use super::{Build, BuiltObject, facts};
use crate::k8s::selector::Selector;
use crate::k8s::target::{NO_NAMESPACE, WholeRegex};
use crate::model::{Fields, group_and_version};

/// What an object is called at one point of a build.
#[derive(Clone, PartialEq)]
pub struct Identity {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Identity {
    pub fn of(object: &Value) -> Self {
        let (kind, name) = (
            object["kind"].text().to_owned(),
            object["metadata"]["name"].text().to_owned(),
        );
        Self {
            kind,
            namespace: namespace(object).to_owned(),
            name,
        }
    }
}

pub fn namespace(object: &Value) -> &str {
    match object["metadata"]["namespace"].text() {
        _ if facts::is_cluster_scoped(object) => NO_NAMESPACE,
        "" => "default",
        stated => stated,
    }
}

/// A `target`, a replacement's `select`, `reject` or `source`, or a var's `objref`.
pub struct ObjectSelector {
    /// Each key that is stated, and its pattern unless that is none.
    patterns: Vec<(&'static str, Option<WholeRegex>)>,
    selectors: Vec<(&'static str, Option<Selector>)>,
}

impl ObjectSelector {
    pub fn new(stated: &Value) -> Self {
        Self::with(stated, |text| WholeRegex::try_from(text).ok())
    }

    /// A source and an `objref` take no regular expressions.
    pub fn exact(stated: &Value) -> Self {
        Self::with(stated, |text| Some(WholeRegex::exact(text)))
    }

    /// In a `reject`, the names and the label selectors each reject by themselves.
    pub fn rejections(stated: &Value) -> impl Iterator<Item = Self> + use<> {
        let Self { patterns, selectors } = Self::new(stated);
        let both = [
            Self {
                patterns,
                selectors: Vec::new(),
            },
            Self {
                patterns: Vec::new(),
                selectors,
            },
        ];
        both.into_iter()
            .filter(|part| !part.patterns.is_empty() || !part.selectors.is_empty())
    }

    fn with(stated: &Value, pattern: fn(String) -> Option<WholeRegex>) -> Self {
        let text = |key: &str| stated[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let keys = ["kind", "name", "namespace", "group", "version", "apiVersion"].into_iter();
        let selectors = [("labelSelector", "labels"), ("annotationSelector", "annotations")].into_iter();
        Self {
            patterns: keys.filter_map(|key| Some((key, pattern(text(key)?)))).collect(),
            selectors: selectors
                .filter_map(|(key, map)| Some((map, Selector::try_from(text(key)?).ok())))
                .collect(),
        }
    }

    /// False if lbfix cannot read one of its expressions, which Go may well take.
    pub fn is_understood(&self) -> bool {
        self.patterns.iter().all(|(_, pattern)| pattern.is_some())
            && self.selectors.iter().all(|(_, selector)| selector.is_some())
    }

    /// What each object that it picks must have.
    pub fn conditions(&self) -> Vec<(Facet, Vec<WantedTexts<'_>>)> {
        let mut conditions = Vec::new();
        for (key, pattern) in &self.patterns {
            let facet = match *key {
                "kind" => Facet::Kind,
                "name" => Facet::Name,
                "namespace" => Facet::Namespace,
                _ => continue,
            };
            conditions.push((facet, pattern.iter().map(WantedTexts::Matching).collect()));
        }
        for (map, selector) in &self.selectors {
            for (key, values) in selector.iter().flat_map(Selector::required) {
                let exact = values.iter().map(|value| WantedTexts::Exact(format!("{key}={value}")));
                let any = values.is_empty().then(|| WantedTexts::Starting(format!("{key}=")));
                conditions.push((Facet::Pairs(map), exact.chain(any).collect()));
            }
        }
        conditions
    }

    /// A patch's target knows an object's first and present names. The others know all that it has had.
    pub fn picks(&self, item: &BuiltObject, knows_all_names: bool) -> bool {
        let object = &*item.value;
        let earlier = || item.earlier.iter().take(if knows_all_names { usize::MAX } else { 1 });
        let holds = |(key, pattern): &(&str, Option<WholeRegex>)| {
            pattern.as_ref().is_some_and(|pattern| match *key {
                "name" => {
                    pattern.matches(object["metadata"]["name"].text())
                        || earlier().any(|was| pattern.matches(&was.name))
                }
                "namespace" => {
                    pattern.matches(namespace(object)) || earlier().any(|was| pattern.matches(&was.namespace))
                }
                key => pattern.matches(part_of_type(object, key)),
            })
        };
        let selects = |(map, selector): &(&str, Option<Selector>)| {
            selector
                .as_ref()
                .is_some_and(|selector| selector.matches(&object["metadata"][map]))
        };
        item.is_object() && self.patterns.iter().all(holds) && self.selectors.iter().all(selects)
    }
}

pub const TYPE_KEYS: [&str; 4] = ["apiVersion", "group", "version", "kind"];

/// `key` is one of `TYPE_KEYS`.
pub fn part_of_type<'v>(object: &'v Value, key: &str) -> &'v str {
    match key {
        "group" => group_and_version(object["apiVersion"].text()).0,
        "version" => group_and_version(object["apiVersion"].text()).1,
        key => object[key].text(),
    }
}

impl Build {
    /// The objects that a patch with no target names in its header. kustomize needs there to be just one.
    pub(super) fn named_in_header(&mut self, patch: &Value) -> Vec<usize> {
        let wanted = Identity::of(patch);
        let mut named = |selector: Value| {
            let mut found = self.picked_by(&ObjectSelector::exact(&selector), true);
            found.retain(|&position| {
                let item = &self.items[position];
                let has_kind =
                    item.value["kind"] == *wanted.kind || item.earlier.iter().any(|was| was.kind == wanted.kind);
                has_kind && item.value["apiVersion"] == patch["apiVersion"] && !wanted.name.is_empty()
            });
            found
        };
        let in_namespace = named(json!({"name": wanted.name, "namespace": wanted.namespace}));
        // Before version 3 the namespace did not count, and people still build with the one inside an old kubectl.
        let mut found = if in_namespace.is_empty() {
            named(json!({"name": wanted.name}))
        } else {
            in_namespace
        };
        if found.len() > 1 {
            found.retain(|&position| {
                Identity::of(&self.items[position].value) == wanted || self.items[position].earlier.contains(&wanted)
            });
        }
        found
    }
}
