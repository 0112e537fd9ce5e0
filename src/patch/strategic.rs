//! A strategic merge patch: a merge patch in which lists merge item by item, by the keys that the schema gives.
//! It follows `kubectl patch` 1.34, but for the points that docs/overlays/patch.md lists.

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

use crate::model::{Fields, Path, Problem, compact_copy, same};
use crate::schema::{MergeStrategy, Schema, TypeLayout, is_directive};

pub const DIRECTIVE: &str = "$patch";
/// A patch names its object in these, so they are no changes.
const IDENTITY: [&str; 4] = ["apiVersion", "kind", "metadata.name", "metadata.namespace"];

pub struct StrategicPatch(Value);

pub struct Patched {
    /// None if the patch deletes the object.
    pub value: Option<Value>,
    /// The lists of maps that were replaced whole, because no schema says how their items merge.
    pub replaced: Vec<Path>,
}

impl StrategicPatch {
    /// The problem's message continues a sentence that starts with its field.
    pub fn new(patch: Map<String, Value>) -> Result<Self, Problem> {
        let patch = Value::Object(patch);
        check_directives(&patch, &Path::default())?;
        Ok(Self(patch))
    }

    pub fn deletes_object(&self) -> bool {
        self.0[DIRECTIVE] == "delete"
    }

    pub fn apply(&self, object: &Value) -> Result<Patched, Problem> {
        let place = PatchedField {
            path: Path::default(),
            layout: Schema::of(object).layout(),
            strategy: None,
        };
        let mut merger = Merger { replaced: Vec::new() };
        let mut value = merger.merge(object, &self.0, &place)?;
        if let Some(value) = &mut value {
            IDENTITY
                .into_iter()
                .for_each(|field| keep(&field.into(), object, value));
        }
        Ok(Patched {
            value,
            replaced: merger.replaced,
        })
    }

    /// The fields that the patch writes, if the object is as the patch leaves it.
    pub fn traces(&self, object: &Value) -> Vec<Path> {
        let result = self.apply(object).ok().and_then(|patched| patched.value);
        let mut written = Vec::new();
        if result.is_some_and(|result| same(&result, object)) {
            list_written(&self.0, &Path::default(), &mut written);
            written.retain(|path| !IDENTITY.into_iter().any(|field| Path::from(field).starts_with(path)));
        }
        written
    }
}

fn check_directives(patch: &Value, at: &Path) -> Result<(), Problem> {
    for (key, inner) in patch.fields() {
        if key == DIRECTIVE && inner != "delete" && inner != "replace" {
            let help = "write one of them; without a directive, the patch merges";
            return Err(Problem::new("must be `delete` or `replace`").at(at.key(key)).help(help));
        }
        if key != DIRECTIVE && is_directive(key) {
            let help = "use `$patch: replace`, and write out the map or list as it should be";
            return Err(Problem::new("is a directive that lbfix does not follow")
                .at(at.key(key))
                .help(help));
        }
        check_directives(inner, &at.key(key))?;
    }
    patch
        .items_at(at)
        .try_for_each(|(at, item)| check_directives(item, &at))
}

fn list_written(patch: &Value, at: &Path, written: &mut Vec<Path>) {
    match patch {
        Value::Object(fields) if !fields.contains_key(DIRECTIVE) => {
            fields
                .iter()
                .for_each(|(key, inner)| list_written(inner, &at.key(key), written));
        }
        _ => written.push(at.clone()),
    }
}

/// Gives the patched object the field as the original has it, or lacks it.
pub fn keep(field: &Path, original: &Value, patched: &mut Value) {
    match field.find(original) {
        Some(value) => field.put(patched, value.clone()),
        None => drop(field.remove(patched)),
    }
}

/// Merges a map of a patch, which kubectl and kustomize do alike. `merge_field` takes a key, its old value and its
/// patch. Both it and this give None for a field that goes.
pub fn merge_map<E>(
    old: &Value,
    patch: &Value,
    mut merge_field: impl FnMut(&str, &Value, &Value) -> Result<Option<Value>, E>,
) -> Result<Option<Value>, E> {
    let old = match patch[DIRECTIVE].text() {
        "delete" => return Ok(None),
        "replace" => &Value::Null,
        _ => old,
    };
    let mut merged = Map::new();
    let new_fields = patch
        .fields()
        .filter(|(key, _)| *key != DIRECTIVE && old.get(key).is_none());
    for (key, _) in old.fields().chain(new_fields) {
        let value = match patch.get(key).filter(|_| key != DIRECTIVE) {
            Some(change) => merge_field(key, &old[key], change)?,
            None => Some(compact_copy(&old[key])),
        };
        merged.extend(value.map(|value| (key.clone(), value)));
    }
    Ok(Some(Value::Object(merged)))
}

/// Whether an item is nothing but a directive, which then applies to its list.
pub fn is_list_directive(item: &Value) -> bool {
    item.get(DIRECTIVE).is_some() && item.fields().count() == 1
}

fn holds_directive(value: &Value) -> bool {
    value
        .fields()
        .any(|(key, inner)| key == DIRECTIVE || holds_directive(inner))
        || value.items().iter().any(holds_directive)
}

/// A field of the object, and what the schema says of it.
struct PatchedField {
    path: Path,
    layout: TypeLayout,
    strategy: Option<MergeStrategy>,
}

impl PatchedField {
    fn field(&self, key: &str) -> Self {
        Self {
            path: self.path.key(key),
            layout: self.layout.field(key),
            strategy: self.layout.strategy(key),
        }
    }

    fn item(&self, index: usize) -> Self {
        Self {
            path: self.path.index(index),
            layout: self.layout.item(),
            strategy: None,
        }
    }

    fn problem(&self, what: &str, help: &str) -> Problem {
        Problem::new(format!("the patch for {} {what}", self.path))
            .at(&self.path)
            .help(help)
    }
}

struct Merger {
    replaced: Vec<Path>,
}

impl Merger {
    /// None if the field goes.
    fn merge(&mut self, old: &Value, patch: &Value, place: &PatchedField) -> Result<Option<Value>, Problem> {
        match patch {
            Value::Null => Ok(None),
            Value::Object(_) => {
                let old = if place.strategy == Some(MergeStrategy::Replace) {
                    &Value::Null
                } else {
                    old
                };
                merge_map(old, patch, |key, old, change| {
                    self.merge(old, change, &place.field(key))
                })
            }
            Value::Array(items) => {
                let merged = self.merge_list(old.items(), items, place)?;
                // To delete from a list that is not there must not add an empty one.
                let only_deletes = !items.is_empty() && items.iter().all(|item| item[DIRECTIVE] == "delete");
                Ok((!only_deletes || old.is_array()).then_some(Value::Array(merged)))
            }
            scalar => Ok(Some(scalar.clone())),
        }
    }

    fn merge_list(&mut self, old: &[Value], patch: &[Value], place: &PatchedField) -> Result<Vec<Value>, Problem> {
        if patch
            .iter()
            .any(|item| is_list_directive(item) && item[DIRECTIVE] == "delete")
        {
            let help = "add the key of the item to delete; to delete the list, set it to null";
            return Err(place.problem("has a `$patch: delete` that names no item", help));
        }
        let replaces = patch.iter().any(is_list_directive);
        match place.strategy {
            Some(MergeStrategy::ByKey(key)) if !replaces => self.merge_by_key(old, patch, key, place),
            Some(MergeStrategy::Set) if !replaces => merge_set(old, patch, place),
            strategy => {
                let items = as_written(patch, place)?;
                if strategy.is_none() && !replaces && old.iter().any(Value::is_object) && old != items {
                    self.replaced.push(place.path.clone());
                }
                Ok(items)
            }
        }
    }

    fn merge_by_key(
        &mut self,
        old: &[Value],
        patch: &[Value],
        key: &str,
        place: &PatchedField,
    ) -> Result<Vec<Value>, Problem> {
        let mut positions: HashMap<&Value, Vec<usize>> = HashMap::default();
        for (position, item) in old.iter().enumerate() {
            positions.entry(&item[key]).or_default().push(position);
        }
        // Deletions come first, so a patch may delete an item and give it anew.
        let is_deletion = |item: &Value| item[DIRECTIVE] == "delete";
        let deleted: HashSet<&Value> = patch
            .iter()
            .filter(|item| is_deletion(item))
            .map(|item| &item[key])
            .collect();
        let mut named = HashSet::default();
        let mut patched = Vec::new();
        for item in patch {
            let name = &item[key];
            if name.is_null() {
                let help = "give it one; to replace the whole list, add the item `$patch: replace`";
                return Err(place.problem(&format!("has an item without `{key}`, by which the list merges"), help));
            }
            // Ports 53/TCP and 53/UDP are such namesakes. kubectl would merge both into the first.
            let namesakes = positions.get(name).map_or(&[][..], Vec::as_slice);
            if namesakes.len() > 1 || (!is_deletion(item) && !named.insert(name)) {
                let help = "write the whole list with the item `$patch: replace`, or pick the item with a `jsonPath`";
                return Err(place.problem(&format!("is ambiguous, as two items have the same `{key}`"), help));
            }
            let position = namesakes.first().copied().filter(|_| !deleted.contains(name));
            let before = position.map_or(&Value::Null, |position| &old[position]);
            let merged = self.merge(before, item, &place.item(position.unwrap_or(old.len())))?;
            patched.extend(merged.map(|merged| (position, merged)));
        }
        let untouched = old
            .iter()
            .enumerate()
            .filter(|(_, item)| !named.contains(&item[key]) && !deleted.contains(&item[key]));
        Ok(interleave(untouched, patched))
    }
}

/// The items of a list that replaces the old one.
fn as_written(patch: &[Value], place: &PatchedField) -> Result<Vec<Value>, Problem> {
    let items = patch.iter().filter(|item| !is_list_directive(item));
    if items.clone().any(holds_directive) {
        let help = "write the whole list as it should be, or delete the item with a `jsonPath`";
        return Err(place.problem(
            "has a directive in an item, but this list does not merge item by item",
            help,
        ));
    }
    Ok(items.cloned().collect())
}

fn merge_set(old: &[Value], patch: &[Value], place: &PatchedField) -> Result<Vec<Value>, Problem> {
    let positions: HashMap<&Value, usize> = old.iter().zip(0..).collect();
    let items = as_written(patch, place)?;
    let mut named = HashSet::default();
    let distinct = items.iter().filter(|item| named.insert(*item));
    let patched = distinct
        .map(|item| (positions.get(item).copied(), item.clone()))
        .collect();
    Ok(interleave(
        old.iter().enumerate().filter(|(_, item)| !named.contains(item)),
        patched,
    ))
}

/// kubectl's order. Both kinds of item keep theirs, and come with their old positions. An untouched item goes before
/// a patched one only if it stood before it, so a new item goes as far up as it can.
fn interleave<'v>(
    untouched: impl Iterator<Item = (usize, &'v Value)>,
    patched: Vec<(Option<usize>, Value)>,
) -> Vec<Value> {
    let mut untouched = untouched.peekable();
    let mut merged = Vec::new();
    for (position, item) in patched {
        while let Some((_, earlier)) = untouched.next_if(|(own, _)| Some(*own) < position) {
            merged.push(earlier.clone());
        }
        merged.push(item);
    }
    merged.extend(untouched.map(|(_, item)| item.clone()));
    merged
}
