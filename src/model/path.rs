//! Field paths.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use super::value::{field, field_mut};

#[derive(Clone, Debug, Eq)]
pub enum Step {
    Key(Cow<'static, str>),
    Index(usize),
}

/// Paths that are compared mostly start with the same literals, whose text then need not be read.
impl Ord for Step {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Key(a), Self::Key(b)) if std::ptr::eq::<str>(&**a, &**b) => Ordering::Equal,
            (Self::Key(a), Self::Key(b)) => a.cmp(b),
            (Self::Key(_), Self::Index(_)) => Ordering::Less,
            (Self::Index(_), Self::Key(_)) => Ordering::Greater,
            (Self::Index(a), Self::Index(b)) => a.cmp(b),
        }
    }
}

impl PartialOrd for Step {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Step {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Key(a), Self::Key(b)) => std::ptr::eq::<str>(&**a, &**b) || a == b,
            (Self::Index(a), Self::Index(b)) => a == b,
            _ => false,
        }
    }
}

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Key(key) => key.hash(state),
            Self::Index(index) => index.hash(state),
        }
    }
}

impl Step {
    pub fn key(key: &str) -> Self {
        Self::Key(Cow::Owned(key.to_owned()))
    }

    #[inline]
    pub fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Key(key) => field(value, key),
            Self::Index(index) => value.get(index),
        }
    }

    #[inline]
    pub fn get_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value> {
        match self {
            Self::Key(key) => field_mut(value, key),
            Self::Index(index) => value.get_mut(index),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

/// `"spec.rules"` is two keys. A key that itself holds a dot needs [`Path::key`].
impl From<&'static str> for Path {
    fn from(dotted: &'static str) -> Self {
        Self::default().at(dotted)
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

impl Borrow<[Step]> for Path {
    fn borrow(&self) -> &[Step] {
        &self.0
    }
}

impl Path {
    pub fn at(&self, dotted: &'static str) -> Self {
        let mut steps = Vec::with_capacity(self.0.len() + 2);
        steps.extend_from_slice(&self.0);
        let mut rest = dotted;
        // For keys this short, a plain loop is several times as fast as `split`.
        while !rest.is_empty() {
            let length = rest.bytes().position(|byte| byte == b'.').unwrap_or(rest.len());
            if length > 0 {
                steps.push(Step::Key(Cow::Borrowed(&rest[..length])));
            }
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        Self(steps)
    }

    pub fn key(&self, key: &str) -> Self {
        self.with(Step::key(key))
    }

    pub fn index(&self, index: usize) -> Self {
        self.with(Step::Index(index))
    }

    pub fn join(&self, rest: &[Step]) -> Self {
        Self([&self.0, rest].concat())
    }

    fn with(&self, last: Step) -> Self {
        let mut steps = Vec::with_capacity(self.0.len() + 1);
        steps.extend_from_slice(&self.0);
        steps.push(last);
        Self(steps)
    }

    /// Calls `visit` with these steps added. In a deep walk, a copy of the path for each field would cost the most.
    pub fn below<T>(&mut self, steps: impl IntoIterator<Item = Step>, visit: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.0.len();
        self.0.extend(steps);
        let result = visit(self);
        self.0.truncate(depth);
        result
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        // Paths differ at their ends.
        self.0
            .get(..prefix.0.len())
            .is_some_and(|start| start.iter().rev().eq(prefix.0.iter().rev()))
    }

    /// The keys alone, which name the same field in every item of a list.
    pub fn without_indexes(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|step| matches!(step, Step::Key(_)))
                .cloned()
                .collect(),
        )
    }

    pub fn split_last(&self) -> Option<(Self, &Step)> {
        self.0.split_last().map(|(last, parent)| (Self(parent.to_vec()), last))
    }

    /// The value at this path; null when it is absent, as Kubernetes treats the two alike.
    #[inline]
    pub fn get<'v>(&self, root: &'v Value) -> &'v Value {
        self.find(root).unwrap_or(&Value::Null)
    }

    pub fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(root, |value, step| step.get(value))
    }

    /// How many of its steps a value has.
    pub fn steps_in(&self, mut value: &Value) -> usize {
        let is_there = |step: &&Step| step.get(value).inspect(|inner| value = inner).is_some();
        self.0.iter().take_while(is_there).count()
    }

    pub fn find_mut<'v>(&self, root: &'v mut Value) -> Option<&'v mut Value> {
        self.0.iter().try_fold(root, |value, step| step.get_mut(value))
    }

    /// Sets the field. What is in its way gives way to a map, or to a list that is long enough.
    pub fn put(&self, root: &mut Value, new: Value) {
        let mut slot = root;
        for step in &self.0 {
            match step {
                Step::Key(key) => {
                    if !slot.is_object() {
                        *slot = Value::Object(serde_json::Map::new());
                    }
                    slot = &mut slot[key.as_ref()];
                }
                Step::Index(index) => {
                    let mut items = if let Value::Array(items) = slot.take() {
                        items
                    } else {
                        Vec::new()
                    };
                    items.resize(items.len().max(index + 1), Value::Null);
                    *slot = Value::Array(items);
                    slot = &mut slot[*index];
                }
            }
        }
        *slot = new;
    }

    /// Whether one of the two fields is the other, or holds it.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.starts_with(other) || other.starts_with(self)
    }

    /// Removes the field or item, keeping the order of its siblings.
    pub fn remove(&self, root: &mut Value) -> Option<Value> {
        let (last, parent) = self.0.split_last()?;
        let parent = parent.iter().try_fold(root, |value, step| step.get_mut(value))?;
        match (parent, last) {
            (Value::Object(map), Step::Key(key)) => map.shift_remove(key.as_ref()),
            (Value::Array(items), Step::Index(index)) if *index < items.len() => Some(items.remove(*index)),
            _ => None,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if !is_word(key) => write!(out, "[{key:?}]")?,
                Step::Key(key) if position == 0 => write!(out, "{key}")?,
                Step::Key(key) => write!(out, ".{key}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_odd_keys_in_brackets() {
        let path = Path::from("spec.rules").index(2).key("example.com/a");
        assert_eq!(path.to_string(), r#"spec.rules[2]["example.com/a"]"#);
    }
}
