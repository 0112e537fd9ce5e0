//! The only way to change an object. Drafts are copies, so a failed fix needs no undoing.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::tracking::AnnotationCopies;
use super::{Moves, Side, Stream};
use crate::model::{Code, Finding, Id, Object, Path, Step, code, compact_copy, field_mut, map_field, reserve_one};

/// A working copy of one object.
pub struct Draft {
    /// The object as it was before this fix.
    pub object: Object,
    pub value: Value,
    pub(super) moves: Moves,
    pub(super) is_removed: bool,
    host_annotations: AnnotationCopies,
    pub(super) reasons: Vec<String>,
}

/// An object at one time.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub value: &'a Value,
    /// Where its fields were in the input.
    pub moves: &'a Moves,
}

/// What is kept of a draft, which lets go of the value that the object had.
pub(super) struct Finished {
    pub id: Id,
    /// None if the object is removed.
    pub object: Option<Object>,
    pub moves: Moves,
    pub reasons: Vec<String>,
}

pub(super) struct Addition {
    pub value: Value,
    pub beside: Object,
    pub side: Side,
    pub reason: Option<String>,
}

/// One all-or-nothing fix, which may span objects.
pub struct Edit<'s> {
    pub stream: &'s Stream,
    pub(super) drafts: BTreeMap<Id, Draft>,
    pub(super) additions: Vec<Addition>,
    pub(super) findings: Vec<Finding>,
    is_sound: fn(&Value) -> bool,
}

impl<'s> Edit<'s> {
    pub(super) fn new(stream: &'s Stream, is_sound: fn(&Value) -> bool) -> Self {
        Self {
            stream,
            drafts: BTreeMap::new(),
            additions: Vec::new(),
            findings: Vec::new(),
            is_sound,
        }
    }

    pub fn draft(&mut self, object: &Object) -> &mut Draft {
        let history = self.stream.history(object.id);
        let current = history.current.as_ref().unwrap_or(object);
        self.drafts
            .entry(object.id)
            .or_insert_with(|| Draft::new(current, history.moves.clone(), self.is_sound))
    }

    pub fn remove(&mut self, object: &Object) -> &mut Draft {
        let draft = self.draft(object);
        draft.is_removed = true;
        draft
    }

    /// Adds an object next to another, in the same file.
    pub fn add(&mut self, value: Value, side: Side, beside: &Object, reason: Option<String>) {
        self.additions.push(Addition {
            value,
            beside: beside.clone(),
            side,
            reason,
        });
    }

    /// Reports a finding if the fix succeeds.
    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}

impl Draft {
    /// An object that holds no value gets none here: what is read from its text is the working copy.
    fn new(object: &Object, moves: Moves, is_sound: fn(&Value) -> bool) -> Self {
        let value = match object.peek() {
            Cow::Owned(value) => value,
            Cow::Borrowed(value) => compact_copy(value),
        };
        if !object.is_known_sound() && is_sound(&value) {
            object.mark_sound();
        }
        let host_annotations = AnnotationCopies::of_host(&value);
        Self {
            object: object.for_a_while(),
            value,
            moves,
            is_removed: false,
            host_annotations,
            reasons: Vec::new(),
        }
    }

    /// Puts back those that the fix dropped: replacing `metadata` must not move the object to another file.
    pub(super) fn keep_host_annotations(&mut self) {
        self.host_annotations.add_to(&mut self.value);
    }

    pub(super) fn finish(self, is_sound: fn(&Value) -> bool) -> Finished {
        let id = self.object.id;
        let object = (!self.is_removed).then(|| self.object.sibling(id, self.value));
        if let Some(object) = object.as_ref().filter(|object| is_sound(object.value())) {
            object.mark_sound();
        }
        Finished {
            id,
            object,
            moves: self.moves,
            reasons: self.reasons,
        }
    }

    pub fn get(&self, path: impl Into<Path>) -> &Value {
        path.into().get(&self.value)
    }

    pub fn finding(&self, code: Code, field: impl Into<Path>, message: impl Into<String>) -> Finding {
        self.object.finding(code, field, message)
    }

    /// The name that a field has in the input, for messages.
    pub fn origin(&self, path: &Path) -> Path {
        self.moves.origin(path)
    }

    /// Says why this object changes, in place of the fix's general reason.
    pub fn because(&mut self, reason: impl Into<String>) -> &mut Self {
        self.reasons.push(reason.into());
        self
    }

    /// The field, with missing or null maps on the way created. A new key goes last.
    fn slot(&mut self, path: &Path) -> Result<&mut Value, Finding> {
        let mut value = &mut self.value;
        for (depth, step) in path.0.iter().enumerate() {
            if value.is_null() && matches!(step, Step::Key(_)) {
                *value = Value::Object(Map::with_capacity(1));
            }
            let (next, needed) = match step {
                Step::Key(key) => {
                    if let Some(map) = value.as_object_mut().filter(|map| map_field(map, key).is_none()) {
                        reserve_one(map);
                        map.insert(key.to_string(), Value::Null);
                    }
                    (field_mut(value, key), "a map")
                }
                Step::Index(index) => (value.get_mut(index), "a list"),
            };
            value = next.ok_or_else(|| wrong_type(&self.object, Path(path.0[..depth].to_vec()), needed))?;
        }
        Ok(value)
    }

    pub fn set(&mut self, path: impl Into<Path>, value: impl Into<Value>) -> Result<(), Finding> {
        *self.slot(&path.into())? = value.into();
        Ok(())
    }

    /// Sets the field only if it is absent or null.
    pub fn fill(&mut self, path: impl Into<Path>, value: impl Into<Value>) -> Result<(), Finding> {
        let slot = self.slot(&path.into())?;
        if slot.is_null() {
            *slot = value.into();
        }
        Ok(())
    }

    /// Puts a key that this fix added right after a sibling, where readers expect it.
    /// The writer never reorders the keys that the text has.
    pub fn place_after(&mut self, path: impl Into<Path>, sibling: &str) {
        self.place(&path.into(), sibling, 1);
    }

    pub fn place_before(&mut self, path: impl Into<Path>, sibling: &str) {
        self.place(&path.into(), sibling, 0);
    }

    fn place(&mut self, path: &Path, sibling: &str, offset: usize) {
        if let Some((parent, Step::Key(key))) = path.split_last()
            && let Some(Value::Object(map)) = parent.find_mut(&mut self.value)
            && map.contains_key(sibling)
            && let Some(value) = map.shift_remove(key.as_ref())
        {
            let position = map
                .keys()
                .position(|other| other == sibling)
                .map_or(0, |found| found + offset);
            map.shift_insert(position, key.clone().into_owned(), value);
        }
    }

    pub fn remove(&mut self, path: impl Into<Path>) -> Option<Value> {
        path.into().remove(&mut self.value)
    }

    /// Removes a map that has just lost its last key.
    pub fn remove_if_empty(&mut self, path: impl Into<Path>) {
        let path = path.into();
        if path.get(&self.value).as_object().is_some_and(Map::is_empty) {
            path.remove(&mut self.value);
        }
    }

    /// The list at the path, created if it is absent or null.
    pub fn list(&mut self, path: impl Into<Path>) -> Result<&mut Vec<Value>, Finding> {
        let (path, object) = (path.into(), self.object.clone());
        self.fill(&path, Value::Array(Vec::new()))?;
        self.slot(&path)?
            .as_array_mut()
            .ok_or_else(|| wrong_type(&object, path, "a list"))
    }

    /// Appends the item unless an equal one is there.
    pub fn include(&mut self, path: impl Into<Path>, item: impl Into<Value>) -> Result<(), Finding> {
        let (list, item) = (self.list(path)?, item.into());
        if !list.contains(&item) {
            list.push(item);
        }
        Ok(())
    }

    /// Moves a field, if it is there, so that its comments follow it.
    pub fn relocate(&mut self, from: impl Into<Path>, to: impl Into<Path>) -> Result<(), Finding> {
        let (from, to) = (from.into(), to.into());
        let Some(value) = from.remove(&mut self.value) else {
            return Ok(());
        };
        self.moves.record_copy(&from, &to);
        self.set(to, value)
    }

    /// Makes it another object. Each pair is a field of that, and the present field whose comments go there.
    pub fn turn_into(&mut self, value: Value, origins: &[(Path, Path)]) {
        let earlier = std::mem::take(&mut self.moves);
        for (new, old) in origins {
            self.moves.insert(new.clone(), earlier.origin(old));
        }
        self.value = value;
    }

    /// Copies a field, if it is there, with its comments. The caller removes the original afterwards.
    pub fn copy(&mut self, from: impl Into<Path>, to: impl Into<Path>) -> Result<(), Finding> {
        let (from, to) = (from.into(), to.into());
        let Some(value) = from.find(&self.value).map(compact_copy) else {
            return Ok(());
        };
        self.moves.record_copy(&from, &to);
        self.set(to, value)
    }
}

fn wrong_type(object: &Object, path: Path, needed: &str) -> Finding {
    let message = format!("{path} must be {needed}, so the object cannot be repaired");
    object
        .finding(code::WRONG_TYPE, path, message)
        .help(format!("write it as {needed}, or remove it"))
}
