//! The dotted paths of replacements and vars.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Address, BuiltObject, Spelling, Touch};
use crate::model::{Fields, Path};
use crate::sources::kustomize::document::{At, SourceDocuments};
use crate::yaml::MAX_DEPTH;

/// The parts of a field path as they are written. A var may write an index as `ports[0]`.
pub fn split(path: &str) -> Vec<&str> {
    static PART: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[[^\]]*\]|(?:\\\.|[^.\[])+").ok());
    PART.iter()
        .flat_map(|part| part.find_iter(path))
        .map(|part| part.as_str())
        .take(MAX_DEPTH)
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Create,
}

/// The items that `[key=wanted]` picks. To read, kustomize takes the first that is equal. To write, it takes all in
/// which it finds `wanted` as a regular expression (kyaml/yaml/match.go), so `shop` picks `api.shop` too.
fn items_with(items: &[Value], key: &str, wanted: &str, access: Access) -> Vec<usize> {
    let text_of = |index: usize| {
        if key.is_empty() {
            Some(&items[index])
        } else {
            items[index].get(key)
        }
        .map(Value::printed)
    };
    if access == Access::Read {
        return (0..items.len())
            .find(|&index| text_of(index).is_some_and(|text| text == wanted))
            .into_iter()
            .collect();
    }
    let regex = (regex::escape(wanted).replace("\\-", "-") != wanted)
        .then(|| Regex::new(wanted).ok())
        .flatten();
    let holds_it = |text: String| {
        regex
            .as_ref()
            .map_or_else(|| text.contains(wanted), |regex| regex.is_match(&text))
    };
    (0..items.len())
        .filter(|&index| text_of(index).is_some_and(holds_it))
        .collect()
}

/// Each field that the path leads to, and each item that must be made on the way.
fn resolve(
    value: &Value,
    parts: &[&str],
    access: Access,
    path: Path,
    found: &mut Vec<Path>,
    made: &mut Vec<(Path, Value)>,
) {
    let Some((part, rest)) = parts.split_first() else {
        return found.push(path);
    };
    let bare = part.strip_prefix('[').and_then(|part| part.strip_suffix(']'));
    let (items, creates) = (value.items(), access == Access::Create);
    let picked: Vec<usize> = match (
        bare.and_then(|bare| bare.split_once('=')),
        bare.unwrap_or(part).parse::<usize>(),
    ) {
        (Some((key, wanted)), _) => {
            let picked = items_with(items, key, wanted, access);
            if picked.is_empty() && creates {
                made.push((
                    path.index(items.len()),
                    if key.is_empty() {
                        json!(wanted)
                    } else {
                        json!({key: wanted})
                    },
                ));
                vec![items.len()]
            } else {
                picked
            }
        }
        _ if *part == "*" => (0..items.len()).collect(),
        (_, Ok(index)) if !value.is_object() => Some(index)
            .filter(|index| *index < items.len() + usize::from(creates))
            .into_iter()
            .collect(),
        _ => {
            let key = bare.unwrap_or(part).replace("\\.", ".");
            if value.is_string() {
                // The path goes on inside a text, which kustomize parses. No overlay reads that.
                made.push((path, value.clone()));
            } else if value.get(&key).is_some() || creates {
                resolve(&value[&key], rest, access, path.key(&key), found, made);
            }
            return;
        }
    };
    picked
        .into_iter()
        .for_each(|index| resolve(&value[index], rest, access, path.index(index), found, made));
}

impl BuiltObject {
    /// Notes the touch, and returns the fields. None if the path leads nowhere.
    pub(super) fn address(
        &mut self,
        selector: At,
        path_at: At,
        item: Option<At>,
        access: Access,
        documents: &SourceDocuments,
    ) -> Option<Vec<Path>> {
        let written = documents.get(&path_at).as_str();
        let (mut found, mut made) = (Vec::new(), Vec::new());
        resolve(
            &self.value,
            &split(written.unwrap_or("metadata.name")),
            access,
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
