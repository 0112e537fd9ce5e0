//! A harmless value for each use that a template makes of one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::flow::{Flow, Use};
use super::term::Term;
use crate::data;
use crate::model::{Path, Step};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SampleTable {
    markers: [String; 2],
    scalars: BTreeMap<String, Value>,
    wholes: BTreeMap<String, Value>,
}

static TABLE: LazyLock<SampleTable> = LazyLock::new(|| data::load(include_str!("../../../../overlays/samples.yaml")));

pub fn markers() -> &'static [String] {
    &TABLE.markers
}

/// For a value of which nothing is known but that it must be set.
pub fn placeholder() -> &'static str {
    &TABLE.markers[0]
}

fn look_up(table: &'static BTreeMap<String, Value>, key: &str) -> Option<&'static Value> {
    let key = key.to_lowercase();
    let fitting = table.iter().filter(|(ending, _)| key.ends_with(*ending));
    fitting.max_by_key(|(ending, _)| ending.len()).map(|(_, sample)| sample)
}

/// By where the templates print each value, and else by its own name.
#[derive(Default)]
pub struct Samples {
    known: HashMap<Path, &'static Value>,
    /// Printed as a whole, in a shape that is unknown.
    shapeless: HashSet<Path>,
    /// For the maps whose keys are printed.
    keys: HashMap<Path, Option<&'static str>>,
}

impl Samples {
    pub fn of(flow: &Flow) -> Self {
        let mut samples = Self::default();
        for event in flow.events.iter().filter(|event| event.usage != Use::Read) {
            let table = if event.usage == Use::Whole {
                &TABLE.wholes
            } else {
                &TABLE.scalars
            };
            event.term.each_printed(&mut |leaf| match leaf {
                Term::Value(path) => {
                    let own = path
                        .0
                        .iter()
                        .rev()
                        .find_map(|step| if let Step::Key(key) = step { Some(key) } else { None });
                    let names = event.key.into_iter().chain(own.map(AsRef::as_ref));
                    match names.filter_map(|name| look_up(table, name)).next() {
                        Some(sample) => _ = samples.known.entry(path.clone()).or_insert(sample),
                        None if event.usage == Use::Whole => _ = samples.shapeless.insert(path.clone()),
                        None => {}
                    }
                }
                Term::Key(map) => {
                    let sample = event
                        .key
                        .and_then(|key| look_up(table, key)?.as_str())
                        .filter(|key| *key != placeholder());
                    let known = samples.keys.entry(map.clone()).or_default();
                    *known = known.or(sample);
                }
                _ => {}
            });
        }
        samples
    }

    pub fn known(&self, path: &Path) -> Option<Value> {
        self.known.get(path).copied().cloned()
    }

    /// None if no value is safe to give.
    pub fn any(&self, path: &Path) -> Option<Value> {
        self.known(path)
            .or_else(|| (!self.shapeless.contains(path)).then(|| placeholder().into()))
    }

    /// The key for the first member of a value, unless that is to be a list. A list's index may be printed too, but
    /// never as a host or a path.
    pub fn key_in(&self, path: &Path, default: &Value) -> Option<&'static str> {
        let printed = self.keys.get(path);
        let is_map = default.is_object() || (printed.is_some() && !default.is_array());
        printed.copied().flatten().or(is_map.then(placeholder))
    }
}
