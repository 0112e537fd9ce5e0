//! The values of a chart and its subcharts as one tree, and what switches each subchart on.

use std::collections::BTreeSet;

use serde_json::Value;

use super::term::Term;
use crate::model::file_names::folder_of;
use crate::model::{Fields, Path};
use crate::sources::helm::chart::{Chart, REQUIREMENTS, VALUES};

pub struct Subcharts<'c>(pub &'c Chart);

impl Subcharts<'_> {
    /// Where the values of the subchart in this folder lie, and the conditions for it to render.
    pub fn place_of(&self, owner: &str) -> (Path, Vec<Term>) {
        if owner.is_empty() {
            return (Path::default(), Vec::new());
        }
        let (chart, parent) = (self.0, folder_of(folder_of(owner)));
        let (values, mut conditions) = self.place_of(parent);
        let name = &chart.metadata(owner)["name"];
        let lists = [chart.metadata(parent), chart.data(parent, REQUIREMENTS)];
        let entry = lists
            .iter()
            .flat_map(|list| list["dependencies"].items())
            .find(|entry| entry["name"] == *name);
        let entry = entry.unwrap_or(&Value::Null);
        let keys = entry["condition"].as_str().and_then(|all| all.split(',').next());
        let condition = keys.map(|keys| keys.trim().split('.').fold(values.clone(), |path, key| path.key(key)));
        let switch = condition.or_else(|| Some(Path::from("tags").key(entry["tags"].texts().next()?)));
        // Only `false` turns it off.
        conditions.extend(switch.map(|switch| Term::Value(switch).equals(Term::Literal(false.into())).negated()));
        (values.key(entry["alias"].as_str().unwrap_or(name.text())), conditions)
    }

    /// The defaults, with `given` over them.
    pub fn values(&self, given: &Value) -> Value {
        let owners: BTreeSet<&str> = self.0.files.iter().map(|file| file.owner.as_str()).collect();
        let mut all = Value::Null;
        // A parent comes after its subcharts, and overrides them.
        for owner in owners.into_iter().rev() {
            let (mut placed, own) = (Value::Null, self.0.data(owner, VALUES));
            self.place_of(owner).0.put(&mut placed, own.clone());
            if own["global"].is_object() {
                Path::from("global").put(&mut placed, own["global"].clone());
            }
            merge(&mut all, &placed);
        }
        merge(&mut all, given);
        all
    }
}

fn merge(under: &mut Value, over: &Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            over.iter()
                .for_each(|(key, value)| merge(under.entry(key).or_insert(Value::Null), value));
        }
        (_, Value::Null) => {}
        (under, over) => *under = over.clone(),
    }
}
