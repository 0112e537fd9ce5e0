//! Which objects a target, a patch's header or a reference picks.

use serde_json::Value;

use super::{Item, facts};
use crate::k8s::selector::Selector;
use crate::k8s::target::{NO_NAMESPACE, Pattern};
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
        let (kind, name) = (object["kind"].text().to_owned(), object["metadata"]["name"].text().to_owned());
        Self { kind, namespace: namespace(object).to_owned(), name }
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
pub struct Selection {
    /// Each key that is stated, and its pattern unless that is none.
    patterns: Vec<(&'static str, Option<Pattern>)>,
    selectors: Vec<(&'static str, Option<Selector>)>,
}

impl Selection {
    pub fn new(stated: &Value) -> Self {
        let text = |key: &str| stated[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let keys = ["kind", "name", "namespace", "group", "version", "apiVersion"].into_iter();
        let selectors = [("labelSelector", "labels"), ("annotationSelector", "annotations")].into_iter();
        Self {
            patterns: keys.filter_map(|key| Some((key, Pattern::try_from(text(key)?).ok()))).collect(),
            selectors: selectors.filter_map(|(key, map)| Some((map, Selector::try_from(text(key)?).ok()))).collect(),
        }
    }

    /// A patch's target knows an object's first and present names. The others know all that it has had.
    pub fn picks(&self, item: &Item, knows_all_names: bool) -> bool {
        let object = &*item.value;
        let earlier = || item.earlier.iter().take(if knows_all_names { usize::MAX } else { 1 });
        let holds = |(key, pattern): &(&str, Option<Pattern>)| {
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
            selector.as_ref().is_some_and(|selector| selector.matches(&object["metadata"][map]))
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

/// The objects that a patch with no target names in its header. kustomize needs there to be just one.
pub fn by_header(items: &[Item], patch: &Value) -> Vec<usize> {
    let wanted = Identity::of(patch);
    let mut found: Vec<usize> = (0..items.len()).filter(|&index| items[index].has_had_name(&wanted.name)).collect();
    found.retain(|&index| {
        let item = &items[index];
        let has_kind = item.value["kind"] == *wanted.kind || item.earlier.iter().any(|was| was.kind == wanted.kind);
        has_kind && item.value["apiVersion"] == patch["apiVersion"]
    });
    // Before version 3 the namespace did not count, and people still build with the one inside an old kubectl.
    if found.len() > 1 {
        found.retain(|&index| Identity::of(&items[index].value) == wanted || items[index].earlier.contains(&wanted));
    }
    found
}
