//! The path language of Istio's `k8s.overlays`, the same from 1.9 to 1.30, without its crashes.
//! Istio patches only fresh renders; lbfix also has to recognise a patch that is applied already.

mod quirks;

use regex::Regex;
use serde_json::{Map, Value};

use crate::model::{Fields, Path, Step};
use crate::yaml;
pub use quirks::Quirk;

/// As deep as a document may be.
const MOST_STEPS: usize = yaml::MAX_DEPTH;

#[derive(Debug, PartialEq)]
pub struct IstioPatch {
    steps: Vec<String>,
    /// Istio cleans the path as if it named a file, and that would change it.
    has_odd_slashes: bool,
    /// None deletes.
    pub value: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub enum PatchResult {
    Applied,
    /// Its selector matches nothing, because it has been applied before.
    AlreadyDone,
    /// Applied, and a second run could not tell.
    Unrecognisable,
}

#[derive(Debug)]
pub struct Misfit {
    reason: String,
    /// For a selector that matches nothing: how many steps lead up to and include it.
    unmatched_steps: Option<usize>,
}

/// Splits at every dot that is not escaped, inside brackets too. `a[x]` is `a.[x]`.
fn steps(path: &str) -> Vec<String> {
    let parts = path.replace("\\.", "\0");
    let parts = parts
        .split('.')
        .filter(|part| !part.is_empty())
        .map(|part| part.replace('\0', "."));
    let split = |part: String| match part.find('[') {
        Some(bracket) if bracket > 0 => vec![part[..bracket].to_owned(), part[bracket..].to_owned()],
        _ => vec![part],
    };
    parts.flat_map(split).collect()
}

/// Istio writes a string that looks like a YAML map, and is not JSON, as that map.
fn decoded(value: &Value) -> Value {
    let text = value.text();
    let looks_like_map = text.contains(if text.contains('\n') { ":" } else { ": " });
    let map = looks_like_map.then(|| yaml::read(text).ok()).flatten();
    map.filter(|map| map.is_object() && !yaml::json::is_json(text))
        .unwrap_or_else(|| value.clone())
}

fn bracketed(step: &str) -> Option<&str> {
    step.strip_prefix('[')?.strip_suffix(']')
}

/// -1 is past the end.
fn index(selector: &str) -> Option<usize> {
    if selector == "-1" {
        Some(usize::MAX)
    } else {
        selector.parse().ok()
    }
}

fn key_and_value(selector: &str) -> Option<(&str, &str)> {
    let (key, value) = selector.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    (is_key && !value.is_empty() && !value.contains(':')).then_some((key, value))
}

/// The indexes of the items that a `[key:value]` or a regular expression picks.
fn select(items: &[Value], selector: &str) -> Result<Vec<usize>, String> {
    let pair = key_and_value(selector);
    if pair.is_none() && items.first().is_some_and(Value::is_object) {
        return Err(format!(
            "the items are maps, so [{selector}] must be an index or [key:value] with one colon"
        ));
    }
    let pattern = selector
        .strip_prefix(':')
        .filter(|rest| !rest.is_empty())
        .unwrap_or(selector);
    let regex = items
        .iter()
        .any(|item| !item.is_object())
        .then(|| Regex::new(pattern).ok())
        .flatten();
    let fits = |item: &Value| match item {
        Value::Object(map) => {
            pair.is_some_and(|(key, value)| map.get(key).is_some_and(|found| found.printed() == value))
        }
        _ => regex.as_ref().is_some_and(|regex| regex.is_match(&item.printed())),
    };
    Ok((0..items.len()).filter(|&position| fits(&items[position])).collect())
}

/// Where the steps lead, if that is there.
fn resolve(steps: &[String], object: &Value) -> Option<Path> {
    let (mut path, mut node) = (Path::default(), object);
    for step in steps {
        let step = match bracketed(step) {
            Some(selector) => {
                Step::Index(index(selector).or_else(|| select(node.items(), selector).ok()?.first().copied())?)
            }
            None => Step::key(step),
        };
        node = step.get(node)?;
        path.0.push(step);
    }
    Some(path)
}

impl IstioPatch {
    pub fn new(path: &str, value: &Value) -> Self {
        let has_odd_slashes = path.ends_with('/') || ["//", "/./", "/../"].iter().any(|odd| path.contains(odd));
        Self {
            steps: steps(path),
            has_odd_slashes,
            value: (!value.is_null()).then(|| decoded(value)),
        }
    }

    pub fn has_path(&self, path: &[&str]) -> bool {
        self.steps == path
    }

    /// The word that it appends to a list, if that is what it does.
    fn appended_word(&self) -> Option<&Value> {
        let is_append = self.steps.last().is_some_and(|step| step == "[-1]");
        self.value
            .as_ref()
            .filter(|value| is_append && !value.is_object() && !value.is_array())
    }

    /// On an error the object may be half changed.
    pub fn apply(&self, object: &mut Value) -> Result<PatchResult, Misfit> {
        if self.steps.len() > MOST_STEPS {
            return Err(Misfit {
                reason: format!("it has more than {MOST_STEPS} steps"),
                unmatched_steps: None,
            });
        }
        self.descend(object, 0)
    }

    /// Whether this patch explains another's selector matching nothing: it has changed what that selector looks for.
    fn explains(&self, other: &Self, misfit: &Misfit, object: &Value) -> bool {
        misfit
            .unmatched_steps
            .is_some_and(|count| self.steps.starts_with(&other.steps[..count]))
            && self.value.is_some()
            && self
                .apply(&mut object.clone())
                .is_ok_and(|effect| effect == PatchResult::AlreadyDone)
    }

    fn descend(&self, node: &mut Value, depth: usize) -> Result<PatchResult, Misfit> {
        let Some(step) = self.steps.get(depth) else {
            self.value.iter().for_each(|value| *node = value.clone());
            return Ok(PatchResult::Applied);
        };
        let parent = if depth == 0 {
            "the object"
        } else {
            &self.steps[depth - 1]
        };
        let misfit = |problem: &str| {
            Err(Misfit {
                reason: format!("`{parent}` {problem}"),
                unmatched_steps: None,
            })
        };
        match (bracketed(step), &mut *node) {
            (_, Value::Null) if self.value.is_none() => Ok(PatchResult::AlreadyDone),
            (None, Value::Null) => {
                *node = Value::Object(Map::new());
                self.descend(node, depth)
            }
            (Some(selector), Value::Null) if index(selector).is_some() => {
                *node = Value::Array(Vec::new());
                self.descend(node, depth)
            }
            (Some(_), Value::Null) => misfit(&format!("is absent, so {step} matches nothing")),
            (None, Value::Object(map)) if self.value.is_some() => {
                self.descend(map.entry(step).or_insert(Value::Null), depth + 1)
            }
            (None, Value::Object(map)) if depth + 1 == self.steps.len() => {
                map.shift_remove(step);
                Ok(PatchResult::Applied)
            }
            (None, Value::Object(map)) => map
                .get_mut(step)
                .map_or(Ok(PatchResult::AlreadyDone), |child| self.descend(child, depth + 1)),
            (Some(_), Value::Object(_)) => misfit(&format!("is a map, so it has no item {step}")),
            (Some(_), Value::Array(_)) if bracketed(parent).is_some() => {
                misfit("is a list inside a list, which Istio cannot patch")
            }
            (Some(selector), Value::Array(items)) => self.in_list(items, selector, depth),
            (None, Value::Array(_)) => misfit(&format!(
                "is a list, so `{step}` must be in brackets, as in [0] or [name:x]"
            )),
            _ => misfit(&format!("is a single value, so there is no `{step}` below it")),
        }
    }

    fn in_list(&self, items: &mut Vec<Value>, selector: &str, depth: usize) -> Result<PatchResult, Misfit> {
        let (position, rest) = (index(selector), &self.steps[depth + 1..]);
        let matches = match position {
            Some(position) => (position < items.len()).then_some(position).into_iter().collect(),
            None => select(items, selector).map_err(|reason| Misfit {
                reason,
                unmatched_steps: None,
            })?,
        };
        let is_visible = |value: &Value| match (rest, key_and_value(selector)) {
            ([], _) => items.contains(value),
            ([field], Some((key, _))) => field == key && items.iter().any(|item| item.get(key) == Some(value)),
            _ => false,
        };
        match (matches.first(), &self.value) {
            (None, None) => Ok(PatchResult::AlreadyDone),
            (Some(&first), None) if rest.is_empty() => {
                items.remove(first);
                Ok(if position.is_some() || matches.len() > 1 {
                    PatchResult::Unrecognisable
                } else {
                    PatchResult::Applied
                })
            }
            (Some(&first), _) => self.descend(&mut items[first], depth + 1),
            (None, Some(_)) if position.is_some() => {
                let mut item = Value::Null;
                self.descend(&mut item, depth + 1)?;
                if !items.contains(&item) {
                    items.push(item);
                }
                Ok(if rest.is_empty() {
                    PatchResult::Applied
                } else {
                    PatchResult::Unrecognisable
                })
            }
            (None, Some(value)) if is_visible(value) => Ok(PatchResult::AlreadyDone),
            (None, Some(_)) => Err(Misfit {
                reason: format!("[{selector}] matches no item"),
                unmatched_steps: Some(depth + 1),
            }),
        }
    }
}

/// What there is to say about patches that all fit, by their indexes.
#[derive(Default)]
pub struct Applied {
    /// Those that a second run could not recognise.
    pub unrecognisable: Vec<usize>,
    pub quirks: Vec<(usize, Quirk)>,
}

/// Fails with the first patch that does not fit, and why.
pub fn apply_all(patches: &[IstioPatch], object: &mut Value) -> Result<Applied, (usize, String)> {
    let mut applied = Applied::default();
    let mut next = 0;
    for run in patches.chunk_by(|a, b| a.steps == b.steps && a.appended_word().and(b.appended_word()).is_some()) {
        let (index, patch) = (next, &run[0]);
        next += run.len();
        if patch.has_path(&[]) {
            continue;
        }
        applied
            .quirks
            .extend(quirks::of(patch, &patches[..index], object).map(|quirk| (index, quirk)));
        let length_before = list_of(patch, object).map_or(0, |list| list.len());
        match patch.apply(object) {
            Ok(effect) => applied
                .unrecognisable
                .extend((effect == PatchResult::Unrecognisable).then_some(index)),
            Err(misfit)
                if patches[index + 1..]
                    .iter()
                    .any(|later| later.explains(patch, &misfit, object)) => {}
            Err(misfit) => return Err((index, misfit.reason)),
        }
        if let Some(list) = list_of(patch, object).filter(|_| run.len() > 1) {
            list.truncate(length_before);
            append_words(
                list,
                &run.iter()
                    .filter_map(IstioPatch::appended_word)
                    .cloned()
                    .collect::<Vec<_>>(),
            );
        }
    }
    Ok(applied)
}

fn list_of<'v>(append: &IstioPatch, object: &'v mut Value) -> Option<&'v mut Vec<Value>> {
    resolve(append.steps.split_last()?.1, object)?
        .find_mut(object)?
        .as_array_mut()
}

/// Words that are appended one after another, such as a flag and its value, are done only if they stand so in the list.
/// One of them alone may well be there for another flag.
fn append_words(list: &mut Vec<Value>, words: &[Value]) {
    if !list.windows(words.len()).any(|window| window == words) {
        let done = (1..words.len())
            .rfind(|&count| list.ends_with(&words[..count]))
            .unwrap_or(0);
        list.extend_from_slice(&words[done..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(object: &str, path: &str, value: &str) -> Result<(Value, PatchResult), String> {
        let mut object = yaml::read(object).unwrap();
        let effect = IstioPatch::new(path, &yaml::read(value).unwrap())
            .apply(&mut object)
            .map_err(|misfit| misfit.reason)?;
        Ok((object, effect))
    }

    #[test]
    fn splits_paths_as_istio_does() {
        assert_eq!(steps(r".a..b\.c[x:y\.z].[0][1]"), ["a", "b.c", "[x:y.z]", "[0][1]"]);
        assert_eq!(steps("a.[x:y.z]"), ["a", "[x:y", "z]"]);
    }

    #[test]
    fn sets_and_deletes() {
        let table = [
            (
                "{a: [{p: '80'}]}",
                "a[p:80].q",
                "1",
                "{a: [{p: '80', q: 1}]}",
                PatchResult::Applied,
            ),
            (
                "{a: [{p: 81}]}",
                "a[p:80].p",
                "81",
                "{a: [{p: 81}]}",
                PatchResult::AlreadyDone,
            ),
            ("{a: [10, 30]}", "a[:30]", "5", "{a: [10, 5]}", PatchResult::Applied),
            ("{a: [1]}", "a[-1]", "[2]", "{a: [1, [2]]}", PatchResult::Applied),
            ("{a: null}", "a[3]", "x", "{a: [x]}", PatchResult::Applied),
            (
                "{a: []}",
                "a[-1].name",
                "x",
                "{a: [{name: x}]}",
                PatchResult::Unrecognisable,
            ),
            ("{a: [x, z]}", "a[0]", "", "{a: [z]}", PatchResult::Unrecognisable),
            ("{a: [x1, x2]}", "a[x]", "", "{a: [x2]}", PatchResult::Unrecognisable),
            ("{a: [x]}", "a[-1]", "", "{a: [x]}", PatchResult::AlreadyDone),
            ("{}", "a.b.c", "", "{}", PatchResult::AlreadyDone),
            ("{}", "a", "'b: 1'", "{a: {b: 1}}", PatchResult::Applied),
            ("{}", "a", "'- b: 1'", "{a: '- b: 1'}", PatchResult::Applied),
            ("{}", "a", "'http://x'", "{a: 'http://x'}", PatchResult::Applied),
        ];
        for (object, path, value, expected, effect) in table {
            assert_eq!(
                patched(object, path, value),
                Ok((yaml::read(expected).unwrap(), effect)),
                "{path}"
            );
        }
    }

    #[test]
    fn refuses_what_istio_refuses_or_garbles() {
        let table = [
            ("{a: [x]}", "a.0", "in brackets"),
            ("{a: {b: 1}}", "a[-1]", "is a map"),
            ("{a: [{b: 1}]}", "a[b]", "are maps"),
            ("{a: [{b: 'c:d'}]}", "a[b:c:d].e", "one colon"),
            ("{a: [[x]]}", "a.[0].[0]", "inside a list"),
            ("{a: [x]}", "a[(]", "matches no item"),
            ("{}", "a[b:c].d", "is absent"),
        ];
        for (object, path, reason) in table {
            assert!(patched(object, path, "1").unwrap_err().contains(reason), "{path}");
        }
    }
}
