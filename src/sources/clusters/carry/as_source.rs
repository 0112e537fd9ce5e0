//! An object as it must be written for a build to give it: with its variables, and without what the build adds.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use crate::deployers::Variables;
use crate::model::{Fields, Path, same};
use crate::sources::clusters::Clusters;
use crate::sources::clusters::objects::ClusterObject;
use crate::sources::clusters::part::FolderPart;
use crate::sources::kustomize::tree::Mark;

/// How the routes of one cluster spell their texts.
#[derive(Default)]
pub struct VariableSpellings<'a> {
    /// For each text that comes of a variable, how it is written.
    written: HashMap<&'a str, BTreeSet<&'a str>>,
    /// For each variable that lbfix cannot fill in, the objects from which each part that has it takes it.
    unfilled: HashMap<&'a str, BTreeSet<Option<&'a BTreeSet<String>>>>,
}

/// Where a new object is written.
pub struct Setting<'a> {
    pub folder: &'a FolderPart,
    pub marks: &'a [&'a Mark],
    /// The source of the object that it is added for.
    pub neighbour: &'a Value,
    /// It is in that one's file and namespace.
    pub is_beside: bool,
}

fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("${")
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

fn each_text<'v>(value: &'v Value, visit: &mut impl FnMut(&'v str)) {
    value.as_str().into_iter().for_each(&mut *visit);
    value
        .items()
        .iter()
        .chain(value.fields().map(|(_, field)| field))
        .for_each(|inner| each_text(inner, visit));
}

fn unread_by(folder: &FolderPart) -> Option<&BTreeSet<String>> {
    folder.variables.as_ref().map(|variables| &variables.unread)
}

impl<'a> VariableSpellings<'a> {
    pub fn of(clusters: &'a Clusters, objects: &'a [ClusterObject]) -> Self {
        let mut spellings = Self::default();
        for object in objects.iter().filter(|object| object.is_route()) {
            if let Some((item, folder)) = object.item().zip(clusters.parts[object.part].folder()) {
                spellings.note(&item.value, &object.value);
                each_text(&object.value, &mut |text| {
                    for name in variables_in(text) {
                        spellings.unfilled.entry(name).or_default().insert(unread_by(folder));
                    }
                });
            }
        }
        spellings
    }

    fn note(&mut self, built: &'a Value, deployed: &'a Value) {
        if let Some((built, deployed)) = built
            .as_str()
            .zip(deployed.as_str())
            .filter(|(built, deployed)| built != deployed)
        {
            self.written.entry(deployed).or_default().insert(built);
        }
        built
            .items()
            .iter()
            .zip(deployed.items())
            .for_each(|(built, deployed)| self.note(built, deployed));
        built.fields().for_each(|(key, built)| self.note(built, &deployed[key]));
    }

    /// Each text is written as an Ingress has it, if these variables make the same of that.
    fn with_variables(&self, value: &Value, variables: Option<&Variables>) -> Value {
        match (value, variables) {
            (Value::String(text), Some(variables)) => {
                let mut spellings = self.written.get(text.as_str()).into_iter().flatten();
                spellings
                    .find(|written| variables.fill(written) == *text)
                    .map_or(value.clone(), |written| (*written).into())
            }
            (Value::Array(items), Some(_)) => items.iter().map(|item| self.with_variables(item, variables)).collect(),
            (Value::Object(fields), Some(_)) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.with_variables(field, variables)))
                .collect(),
            _ => value.clone(),
        }
    }

    /// None if one of its variables would not get there what it gets in the Ingress.
    pub fn added(&self, wanted: &Value, setting: &Setting) -> Option<Value> {
        let (own, mut fits) = (unread_by(setting.folder), true);
        each_text(wanted, &mut |text| {
            fits &= variables_in(text)
                .flat_map(|name| self.unfilled.get(name))
                .flatten()
                .all(|theirs| *theirs == own);
        });
        let mut object = wanted.clone();
        let mut is_placed = setting.folder.default_namespace.as_deref() == wanted["metadata"]["namespace"].as_str();
        for mark in setting.marks.iter().rev() {
            let name = object["metadata"]["name"].text();
            let bare = match mark {
                Mark::Prefix(prefix) => name.strip_prefix(prefix),
                Mark::Suffix(suffix) => name.strip_suffix(suffix),
                Mark::Namespace { .. } | Mark::Pairs(_) => None,
            };
            if let Some(bare) = bare.map(Value::from) {
                Path::from("metadata.name").put(&mut object, bare);
            }
            is_placed |= matches!(mark, Mark::Namespace { .. });
            if let Mark::Pairs(pairs) = mark {
                drop_stamped(&mut object, pairs, setting.neighbour);
            }
        }
        for (_, pairs) in setting.folder.common_metadata.fields() {
            drop_stamped(&mut object, pairs, setting.neighbour);
        }
        let mut object = self.with_variables(&object, setting.folder.variables.as_ref());
        let namespace = Path::from("metadata.namespace");
        match namespace.get(setting.neighbour) {
            Value::Null if is_placed => drop(namespace.remove(&mut object)),
            stated @ Value::String(_) if setting.is_beside => namespace.put(&mut object, stated.clone()),
            _ => {}
        }
        fits.then_some(object)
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

/// Takes out the labels and annotations that the build puts in, unless the neighbour states them itself.
fn drop_stamped(object: &mut Value, pairs: &Value, neighbour: &Value) {
    for map in ["metadata.labels", "metadata.annotations"].map(Path::from) {
        for (key, value) in pairs.fields() {
            let field = map.key(key);
            if field.get(object).printed() == value.printed() && field.get(neighbour) != field.get(object) {
                field.remove(object);
            }
        }
        if map.get(object).fields().next().is_none() {
            map.remove(object);
        }
    }
}
