//! How the sources of a cluster's Ingresses spell their texts: with Flux's variables.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value};

use crate::deployers::Variables;
use crate::model::{Fields, each_text, same};
use crate::sources::clusters::Clusters;
use crate::sources::clusters::objects::ClusterObject;

#[derive(Default)]
pub struct VariableSpellings {
    /// For each text that comes of a variable, how it is written.
    written: HashMap<String, BTreeSet<String>>,
    /// For each variable that lbfix cannot fill in, the objects from which each part that has it takes it.
    unfilled: HashMap<String, BTreeSet<Option<BTreeSet<String>>>>,
}

fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("${")
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// A text, and the items of a list or the scalars of YAML in it.
fn with_pieces(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_whitespace() || ",\"'[]".contains(c));
    [text].into_iter().chain(pieces).filter(|piece| !piece.is_empty())
}

fn unread_by(variables: Option<&Variables>) -> Option<&BTreeSet<String>> {
    variables.map(|variables| &variables.unread)
}

impl VariableSpellings {
    pub fn of(clusters: &Clusters, objects: &[ClusterObject]) -> Self {
        let mut spellings = Self::default();
        for object in objects.iter().filter(|object| object.is_route()) {
            let variables = clusters.variables_of(object.part);
            let mut deployed = HashSet::new();
            each_text(&object.value, &mut |text| {
                deployed.extend(with_pieces(text));
                for name in variables_in(text) {
                    let takers = spellings.unfilled.entry(name.to_owned()).or_default();
                    takers.insert(unread_by(variables).cloned());
                }
            });
            let Some(variables) = variables else { continue };
            let mut note = |text: &str, is_wanted: &dyn Fn(&str) -> bool| {
                for piece in with_pieces(text).filter(|piece| piece.contains('$')) {
                    let filled = variables.fill(piece);
                    if filled != piece && is_wanted(&filled) {
                        spellings
                            .written
                            .entry(filled.into_owned())
                            .or_default()
                            .insert(piece.to_owned());
                    }
                }
            };
            let is_in_route = |filled: &str| filled.split(',').all(|piece| deployed.contains(piece.trim()));
            if let Some(item) = object.item() {
                each_text(&item.value, &mut |text| note(text, &is_in_route));
            }
            // Of a release's many values, only a host or an address is surely the same as in its Ingress.
            let is_its = |filled: &str| filled.contains('.') && (is_in_route(filled) || filled.contains("{{"));
            for source in clusters.written_values(object.part) {
                each_text(&source, &mut |text| note(text, &is_its));
            }
        }
        spellings
    }

    /// How this list of addresses is written, if one variable gives several of them. No route can have it so.
    pub fn of_whole_list(&self, list: &str) -> Option<&str> {
        let is_part = |(text, _): &(&String, _)| text.contains(',') && list.contains(text.as_str());
        let mut written = self.written.iter().filter(is_part).flat_map(|(_, all)| all);
        written.find(|written| !written.contains(',')).map(String::as_str)
    }

    /// For each text that comes of a variable, one way in which it is written.
    pub fn first_of_each(&self) -> HashMap<String, String> {
        let first = |(text, all): (&String, &BTreeSet<String>)| Some((text.clone(), all.first()?.clone()));
        self.written.iter().filter_map(first).collect()
    }

    fn spelling(&self, text: &str, variables: &Variables) -> Option<String> {
        let mut all = self.written.get(text)?.iter();
        all.find(|written| variables.fill(written) == text).cloned()
    }

    /// Each text is written as an Ingress has it, if these variables make the same of that.
    pub fn with_variables(&self, value: &Value, variables: Option<&Variables>) -> Value {
        match (value, variables) {
            (Value::String(text), Some(variables)) => {
                // A single address becomes a range.
                let as_range = || {
                    let (address, length) = text
                        .rsplit_once('/')
                        .filter(|(_, length)| ["32", "128"].contains(length))?;
                    Some(format!("{}/{length}", self.spelling(address, variables)?))
                };
                self.spelling(text, variables)
                    .or_else(as_range)
                    .map_or(value.clone(), Value::from)
            }
            (Value::Array(items), Some(_)) => items.iter().map(|item| self.with_variables(item, variables)).collect(),
            (Value::Object(fields), Some(_)) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.with_variables(field, variables)))
                .collect(),
            _ => value.clone(),
        }
    }

    /// Whether each variable that lbfix cannot fill in gets from these what it gets in the Ingress.
    pub fn fits(&self, value: &Value, variables: Option<&Variables>) -> bool {
        let mut fits = true;
        each_text(value, &mut |text| {
            let mut takers = variables_in(text).flat_map(|name| self.unfilled.get(name)).flatten();
            fits &= takers.all(|theirs| theirs.as_ref() == unread_by(variables));
        });
        fits
    }

    /// What a source must become for its deployed object to go from `old` to `new`. What stays is kept as it is written.
    pub fn changed(&self, new: &Value, old: &Value, source: &Value, variables: Option<&Variables>) -> Value {
        match (new, old) {
            _ if same(new, old) => source.clone(),
            (Value::Object(fields), Value::Object(_)) => {
                let mut changed = Map::new();
                for (key, field) in fields {
                    let value = self.changed(field, &old[key], &source[key], variables);
                    changed.extend((!value.is_null()).then(|| (key.clone(), value)));
                }
                changed.into()
            }
            (Value::Array(items), Value::Array(earlier)) if earlier.len() == source.items().len() => {
                let item = |item: &Value| match earlier.iter().position(|other| same(other, item)) {
                    Some(position) => source[position].clone(),
                    None => self.with_variables(item, variables),
                };
                items.iter().map(item).collect()
            }
            _ => self.with_variables(new, variables),
        }
    }
}
