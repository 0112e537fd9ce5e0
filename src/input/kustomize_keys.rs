//! Reads the keys of a kustomization, or of a config that it names, in any letter case, as kustomize does.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::{Map, Value};

use crate::data;
use crate::model::{Fields, Path, Step};

static RECORDS: LazyLock<Value> = LazyLock::new(|| data::load(include_str!("../../overlays/kustomize-keys.yaml")));

/// How a file spells the keys that it does not spell as usual, by their usual paths.
#[derive(Debug, Default)]
pub struct Spellings(HashMap<Path, String>);

impl Spellings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn path_as_written(&self, path: &Path) -> Path {
        let written =
            |(depth, step): (usize, &Step)| self.0.get(&path.0[..=depth]).map_or(step.clone(), |key| Step::key(key));
        Path(path.0.iter().enumerate().map(written).collect())
    }

    pub fn value_as_written(&self, value: &mut Value) {
        let mut keys: Vec<(&Path, &String)> = self.0.iter().collect();
        // The inner ones first, while the usual paths still lead to them.
        keys.sort_by_key(|(path, _)| std::cmp::Reverse(path.0.len()));
        for (path, written) in keys {
            if let Some((parent, Step::Key(usual))) = path.split_last()
                && let Some(Value::Object(map)) = parent.find_mut(value)
            {
                rename(map, usual, written);
            }
        }
    }
}

#[derive(Default)]
pub struct KeyReading {
    pub spellings: Spellings,
    /// The keys that kustomize does not have, and the values of another form than it takes.
    pub unknown: Vec<Path>,
}

/// Gives each key its usual spelling. `record` is one of those in overlays/kustomize-keys.yaml.
pub fn respell(value: &mut Value, record: &str) -> KeyReading {
    let mut reading = KeyReading::default();
    let form = if value.is_array() {
        Value::from([record])
    } else {
        record.into()
    };
    reading.read(value, &form, &Path::default());
    reading
}

impl KeyReading {
    fn read(&mut self, value: &mut Value, form: &Value, path: &Path) {
        let allows = |name: &str| form.text().split('|').any(|one| one == name);
        let record = form.text().split('|').find_map(|name| RECORDS.get(name));
        match (value, record) {
            (Value::Null, _) => {}
            _ if allows("any") => {}
            (Value::Array(items), _) if form.is_array() => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.read(item, &form[0], &path.index(index));
                }
            }
            (Value::Object(map), Some(record)) => self.read_record(map, record, path),
            (Value::Object(_), None) if allows("map") => {}
            (Value::String(_) | Value::Number(_) | Value::Bool(_), _) if allows("text") => {}
            _ => self.unknown.push(path.clone()),
        }
    }

    fn read_record(&mut self, map: &mut Map<String, Value>, record: &Value, path: &Path) {
        for written in map.keys().cloned().collect::<Vec<_>>() {
            let known = record.fields().find(|(key, _)| key.eq_ignore_ascii_case(&written));
            // Go would mix the values of two spellings of one key.
            let Some((key, form)) = known.filter(|(key, _)| **key == written || !map.contains_key(*key)) else {
                self.unknown.push(path.key(&written));
                continue;
            };
            if *key != written {
                rename(map, &written, key);
                self.spellings.0.insert(path.key(key), written);
            }
            if let Some(field) = map.get_mut(key) {
                self.read(field, form, &path.key(key));
            }
        }
    }
}

/// The key keeps its position.
fn rename(map: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(position) = map.keys().position(|key| key == old)
        && !map.contains_key(new)
        && let Some(value) = map.shift_remove(old)
    {
        map.shift_insert(position, new.to_owned(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    #[test]
    fn keys_are_respelt_and_put_back() {
        let written =
            yaml::read("{Patches: [{PATH: a, target: {Kind: b}}, {path: c}], commonLabels: {Path: d}}").unwrap();
        let mut value = written.clone();
        let KeyReading { spellings, unknown } = respell(&mut value, "Kustomization");
        assert_eq!(
            value,
            yaml::read("{patches: [{path: a, target: {kind: b}}, {path: c}], commonLabels: {Path: d}}").unwrap()
        );
        assert_eq!(unknown, []);
        assert_eq!(
            spellings
                .path_as_written(&Path::from("patches").index(0).at("target.kind"))
                .to_string(),
            "Patches[0].target.Kind"
        );
        spellings.value_as_written(&mut value);
        assert_eq!(value.to_string(), written.to_string());
    }

    #[test]
    fn other_keys_and_forms_are_unknown() {
        let mut value =
            yaml::read("{imports: [], patches: {path: a}, images: [{tag: 1}], Bases: [], bases: []}").unwrap();
        let unknown: Vec<String> = respell(&mut value, "Kustomization")
            .unknown
            .iter()
            .map(Path::to_string)
            .collect();
        assert_eq!(unknown, ["imports", "patches", "images[0].tag", "Bases"]);
    }
}
