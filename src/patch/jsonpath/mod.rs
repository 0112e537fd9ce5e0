//! Edits at the matches of a JSONPath query: set, append if absent, and delete.

mod functions;
mod query;
mod segment;

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::size;
use crate::model::{Fields, Path, Problem, Step};
use crate::wording::type_of;
use query::Query;
use segment::Segment;

pub enum PathAction {
    Set(Value),
    Append(Value),
    Delete,
}

pub struct PathEdit {
    pub text: String,
    pub action: PathAction,
    query: Query,
    /// The query without its last segment.
    parents: Option<Query>,
}

impl PathEdit {
    /// The error is what is wrong, continuing a sentence about the query, and the way out.
    pub fn new(text: &str, action: PathAction) -> Result<Self, (String, &'static str)> {
        let query = Query::parse(text)?;
        if query.segments.is_empty() && !matches!(action, PathAction::Set(_)) {
            let help = "name a field; to remove a whole object, use `#@overlay/remove` in the ytt overlay";
            return Err(("is the whole object".to_owned(), help));
        }
        let parents = query
            .segments
            .split_last()
            .and_then(|(_, rest)| Query::of(rest.iter().map(|segment| &*segment.text)));
        Ok(Self {
            text: text.to_owned(),
            action,
            query,
            parents,
        })
    }

    /// Edits every match, and returns where they were.
    pub fn apply(&self, root: &mut Value) -> Result<Vec<Path>, Problem> {
        let mut matches = self.query.select(root);
        if matches!(self.action, PathAction::Set(_)) {
            matches.extend(self.create_last_keys(root)?);
        }
        matches.sort_unstable();
        match &self.action {
            PathAction::Delete => delete_all(root, &matches, 0),
            PathAction::Set(value) | PathAction::Append(value) => {
                // Backwards, so that no edit swallows a match that is still to come.
                matches
                    .iter()
                    .rev()
                    .try_for_each(|path| self.write_at(root, path, value))?;
            }
        }
        Ok(matches)
    }

    fn write_at(&self, root: &mut Value, path: &Path, value: &Value) -> Result<(), Problem> {
        let Some(slot) = path.find_mut(root) else { return Ok(()) };
        if path.0.len() + size::depth(value) >= size::MAX_DEPTH {
            let message = format!("the value would nest deeper than {}", size::MAX_DEPTH);
            return Err(Problem::new(message).at(path).help("flatten it"));
        }
        match (&self.action, slot) {
            (PathAction::Set(_), slot) => slot.clone_from(value),
            (_, slot @ Value::Null) => *slot = Value::Array(vec![value.clone()]),
            (_, Value::Array(list)) if list.contains(value) => {}
            (_, Value::Array(list)) => list.push(value.clone()),
            (_, other) => {
                let message = format!("{path} is {}, and `append` needs a list", type_of(other));
                return Err(Problem::new(message)
                    .at(path)
                    .help("point the path at a list, or use `set`"));
            }
        }
        Ok(())
    }

    /// Adds the query's last key to each map that the rest of it matches, where it is missing.
    fn create_last_keys(&self, root: &mut Value) -> Result<Vec<Path>, Problem> {
        let (Some(last), Some(parents)) = (self.query.segments.last(), &self.parents) else {
            return Ok(Vec::new());
        };
        let keys = &last.names;
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        // A wildcard or filter may pass over other values; a field that the query names has to be a map.
        let is_named = parents.segments.last().is_some_and(|segment| !segment.names.is_empty());
        let mut created = Vec::new();
        for parent in parents.select(root) {
            let Some(value) = parent.find_mut(root) else { continue };
            if value.is_null() && is_named {
                *value = Value::Object(Map::new());
            }
            if let Value::Object(map) = value {
                for key in keys.iter().filter(|key| !map.contains_key(*key)).collect::<Vec<_>>() {
                    map.insert(key.clone(), Value::Null);
                    created.push(parent.key(key));
                }
            } else if is_named {
                let message = format!(
                    "{parent} is {}, so it cannot have the key `{}`",
                    type_of(value),
                    keys[0]
                );
                let help = "correct the path; for every item of a list write `[*]`";
                return Err(Problem::new(message).at(parent).help(help));
            }
        }
        Ok(created)
    }

    /// Where the object shows the result of an earlier run, even though that result no longer passes the filter,
    /// as after setting `[?@.image=='old'].image`. For a `delete` it is the one field that the query names, if it is gone.
    pub fn traces(&self, root: &Value) -> Vec<Path> {
        let shows_result = |path: &Path| match &self.action {
            PathAction::Set(value) => path.get(root) == value,
            PathAction::Append(item) => path.get(root).items().contains(item),
            PathAction::Delete => false,
        };
        if matches!(self.action, PathAction::Delete) {
            let key = |segment: &Segment| {
                if let [name] = &segment.names[..] {
                    Some(Step::key(name))
                } else {
                    None
                }
            };
            let field = self.query.segments.iter().map(key).collect::<Option<_>>().map(Path);
            return field.filter(|field| field.find(root).is_none()).into_iter().collect();
        }
        self.without_spent_filters()
            .iter()
            .flat_map(|query| query.select(root))
            .filter(shows_result)
            .collect()
    }

    /// The query with a wildcard for each filter that reads what the edit writes.
    fn without_spent_filters(&self) -> Option<Query> {
        let segments = &self.query.segments;
        let widen = |(index, segment): (usize, &'_ Segment)| {
            let written = segments[index + 1..]
                .iter()
                .map(|later| &later.names)
                .rfind(|names| !names.is_empty());
            let reads_it = written.is_none_or(|names| names.iter().any(|name| segment.text.contains(name)));
            if segment.is_filter && reads_it {
                segment.widened()
            } else {
                segments[index].text.as_str()
            }
        };
        Query::of(segments.iter().enumerate().map(widen))
    }
}

/// Removes the sorted `paths`, which all lead through `value` after `depth` steps. Each map or list is passed over
/// once, as removing entries one by one would shift the rest every time.
fn delete_all(value: &mut Value, paths: &[Path], depth: usize) {
    let mut keys = HashSet::default();
    let mut indexes = HashSet::default();
    for group in paths.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
        let Some(step) = group[0].0.get(depth) else { continue };
        let is_deleted = group[0].0.len() == depth + 1;
        match step {
            Step::Key(key) if is_deleted => _ = keys.insert(key.as_ref()),
            Step::Index(index) if is_deleted => _ = indexes.insert(*index),
            _ => step
                .get_mut(value)
                .into_iter()
                .for_each(|inner| delete_all(inner, group, depth + 1)),
        }
    }
    match value {
        Value::Object(map) => map.retain(|key, _| !keys.contains(key.as_str())),
        Value::Array(items) => {
            let kept = items
                .drain(..)
                .enumerate()
                .filter(|(index, _)| !indexes.contains(index));
            *items = kept.map(|(_, item)| item).collect();
        }
        _ => {}
    }
}
