//! Each added object must be built where it is wanted, and nowhere else.

use std::collections::HashMap;

use serde_json::Value;

use super::Verification;
use crate::k8s::view::CLASS_ANNOTATION;
use crate::model::{Fields, ObjectName, Path, same};
use crate::sources::kustomize::build::{BuiltObject, facts};
use crate::sources::kustomize::refusal::{TreeRefusal, Why};
use crate::sources::pipe::PipedAddition;

impl Verification<'_> {
    pub(super) fn additions(&self) -> Vec<TreeRefusal> {
        let mut built = HashMap::<String, Vec<&BuiltObject>>::new();
        for item in self
            .new
            .items
            .iter()
            .rev()
            .filter(|item| item.is_added && !item.value.is_null())
        {
            built.entry(likeness(&item.value)).or_default().push(item);
        }
        let mut refusals = Vec::new();
        let mut names = HashMap::new();
        let mut pairs = Vec::new();
        for addition in &self.goal.wanted().additions {
            let Some(item) = built.get_mut(&likeness(&addition.value)).and_then(Vec::pop) else {
                let why = match self.documents.blocked.get(&self.goal.old.items[addition.beside].source) {
                    Some(document) => Why::Unwritable(*document),
                    None => Why::NoPlace(ObjectName::of(&addition.value)),
                };
                refusals.push(self.refusal_to_add(addition, why));
                continue;
            };
            if self.may_be_renamed(&addition.value, item) {
                names.insert(
                    item.value["metadata"]["name"].text(),
                    addition.value["metadata"]["name"].text(),
                );
            }
            pairs.push((addition, item));
        }
        for (addition, item) in pairs {
            let is_as_wanted = same(
                &comparable(&item.value, &names),
                &comparable(&addition.value, &HashMap::new()),
            );
            if item.unknown_effect.is_some() || !is_as_wanted {
                refusals.push(self.refusal_to_add(addition, Why::Altered(ObjectName::of(&addition.value))));
            }
        }
        let mut surplus: Vec<&BuiltObject> = built.into_values().flatten().collect();
        surplus.sort_by_cached_key(|item| (item.source, item.value.to_string()));
        for item in surplus {
            refusals.push(self.refusal_of_addition(item.source, Why::Surplus(ObjectName::of(&item.value))));
        }
        refusals
    }

    fn refusal_to_add(&self, addition: &PipedAddition, why: Why) -> TreeRefusal {
        TreeRefusal {
            reasons: addition.reasons.clone(),
            ..self.refusal(addition.beside, why)
        }
    }

    /// An overlay's prefix reaches an added object too. That does no harm if references follow it, or there are none.
    fn may_be_renamed(&self, object: &Value, built: &BuiltObject) -> bool {
        let name = &object["metadata"]["name"];
        let names_the_class = |item: &BuiltObject| {
            item.value["spec"]["ingressClassName"] == *name
                || item.value["metadata"]["annotations"][CLASS_ANNOTATION] == *name
        };
        let mut in_source = self.documents.added.get(&built.source).into_iter().flatten();
        let is_the_same_class = in_source.any(|added| added.value["metadata"]["name"] == *name);
        match object["kind"].text() {
            "RoleBinding" | "ClusterRoleBinding" => true,
            "IngressClass" => is_the_same_class && !self.new.items.iter().any(names_the_class),
            _ => facts::REFERENCES.iter().any(|reference| reference.to.selects(object)),
        }
    }
}

/// What tells one added object from another, whatever names a build gives them.
pub fn likeness(object: &Value) -> String {
    let mut rules = object["rules"].clone();
    rules.sort_all_objects();
    format!("{} {rules} {}", object["kind"], object["roleRef"]["kind"])
}

/// Without what every object of a build is given, and with the names that the pipe gives.
fn comparable(object: &Value, names: &HashMap<&str, &str>) -> Value {
    let mut object = object.clone();
    for field in ["metadata.labels", "metadata.annotations"] {
        Path::from(field).remove(&mut object);
    }
    for path in ["metadata.name", "roleRef.name"].map(Path::from) {
        if let Some(name) = names.get(path.get(&object).text()) {
            path.put(&mut object, (*name).into());
        }
    }
    object
}
