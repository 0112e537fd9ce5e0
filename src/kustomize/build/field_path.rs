//! The dotted paths of replacements and vars.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Address, Item, Spelling, Touch};
use crate::k8s::target::Pattern;
use crate::kustomize::sheet::{At, Sheets};
use crate::model::{Fields, Path};
use crate::yaml::MAX_DEPTH;

/// The parts of a field path as they are written. A var may write an index as `ports[0]`.
pub fn split(path: &str) -> Vec<&str> {
    static PART: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[[^\]]*\]|(?:\\\.|[^.\[])+").ok());
    PART.iter().flat_map(|part| part.find_iter(path)).map(|part| part.as_str()).take(MAX_DEPTH).collect()
}

/// Each field that the path leads to, and each item that must be made on the way if it `creates`.
fn resolve(
    value: &Value,
    parts: &[&str],
    creates: bool,
    path: Path,
    found: &mut Vec<Path>,
    made: &mut Vec<(Path, Value)>,
) {
    let Some((part, rest)) = parts.split_first() else { return found.push(path) };
    let bare = part.strip_prefix('[').and_then(|part| part.strip_suffix(']'));
    let items = value.items();
    let picked: Vec<usize> = match (bare.and_then(|bare| bare.split_once('=')), bare.unwrap_or(part).parse::<usize>()) {
        (Some((key, wanted)), _) => {
            let pattern = Pattern::try_from(wanted.to_owned()).ok();
            let is_picked = |item: &Value| {
                pattern
                    .as_ref()
                    .is_some_and(|pattern| pattern.matches(&if key.is_empty() { item } else { &item[key] }.printed()))
            };
            let picked: Vec<usize> = (0..items.len()).filter(|&index| is_picked(&items[index])).collect();
            if picked.is_empty() && creates {
                made.push((path.index(items.len()), if key.is_empty() { json!(wanted) } else { json!({key: wanted}) }));
                vec![items.len()]
            } else {
                picked
            }
        }
        _ if *part == "*" => (0..items.len()).collect(),
        (_, Ok(index)) if !value.is_object() => {
            Some(index).filter(|index| *index < items.len() + usize::from(creates)).into_iter().collect()
        }
        _ => {
            let key = bare.unwrap_or(part).replace("\\.", ".");
            if value.is_string() {
                // The path goes on inside a text, which kustomize parses. No overlay reads that.
                made.push((path, value.clone()));
            } else if value.get(&key).is_some() || creates {
                resolve(&value[&key], rest, creates, path.key(&key), found, made);
            }
            return;
        }
    };
    picked.into_iter().for_each(|index| resolve(&value[index], rest, creates, path.index(index), found, made));
}

impl Item {
    /// Notes the touch, and returns the fields. None if the path leads nowhere.
    pub(super) fn address(
        &mut self,
        selector: At,
        path_at: At,
        item: Option<At>,
        creates: bool,
        sheets: &Sheets,
    ) -> Option<Vec<Path>> {
        let written = sheets.get(&path_at).as_str();
        let (mut found, mut made) = (Vec::new(), Vec::new());
        resolve(
            &self.value,
            &split(written.unwrap_or("metadata.name")),
            creates,
            Path::default(),
            &mut found,
            &mut made,
        );
        let leads_somewhere = !found.is_empty() || !made.is_empty();
        made.into_iter().for_each(|(path, value)| path.put(self.edit(), value));
        let path = written.map(|_| (path_at, Spelling::Dotted, found.clone()));
        self.touches.push(Touch::Address(Address { selector, item, path }));
        leads_somewhere.then_some(found)
    }
}
