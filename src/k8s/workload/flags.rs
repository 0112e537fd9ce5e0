//! A container's command-line flags.

use std::ops::Range;

use crate::k8s::view::{Container, Field};

/// Variables that refer to each other can double a value with each one.
const MAX_EXPANDED: usize = 4096;

/// The two lists that make up a command line, in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WordList {
    Command,
    Args,
}

impl WordList {
    pub fn of(self, container: Container<'_>) -> Field<'_> {
        match self {
            Self::Command => container.command(),
            Self::Args => container.args(),
        }
    }
}

/// The items of a list that spell a word or a flag.
#[derive(Clone, Debug, PartialEq)]
pub struct WordPosition {
    pub list: WordList,
    pub items: Range<usize>,
}

pub struct Word<'a> {
    pub text: &'a str,
    /// None inside a shell script.
    pub position: Option<WordPosition>,
}

#[derive(Clone, Debug)]
pub struct Flag {
    /// In lower case, without dashes.
    pub name: String,
    /// With `$(VAR)` filled in where the container's environment allows. None for a bare switch.
    pub value: Option<String>,
    /// None inside a shell script, and for a flag that comes from the environment.
    pub position: Option<WordPosition>,
}

#[derive(Clone, Debug, Default)]
pub struct Flags(pub Vec<Flag>);

/// Each word of the command line, those of a `sh -c` script among them.
pub fn words(container: Container<'_>) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    for list in [WordList::Command, WordList::Args] {
        for (index, item) in list.of(container).items().enumerate() {
            if expects_script(&words) {
                let in_script = item.text().split_whitespace().filter(|text| *text != "\\");
                words.extend(in_script.map(|text| Word { text, position: None }));
            } else {
                let position = WordPosition {
                    list,
                    items: index..index + 1,
                };
                words.push(Word {
                    text: item.text(),
                    position: Some(position),
                });
            }
        }
    }
    words
}

/// Whether the words end in `sh -c`, `bash -ec` or their like.
fn expects_script(words: &[Word]) -> bool {
    let [.., shell, option] = words else { return false };
    shell.text.ends_with("sh") && option.text.starts_with('-') && option.text.ends_with('c')
}

/// Where a flag stands together with the value after it. None unless both are in one list.
fn joined(name: Option<WordPosition>, value: Option<WordPosition>) -> Option<WordPosition> {
    let name = name?;
    let value = value?;
    (name.list == value.list).then_some(WordPosition {
        list: name.list,
        items: name.items.start..value.items.end,
    })
}

fn from_environment(container: Container, prefix: &str) -> Vec<Flag> {
    let mut flags = Vec::new();
    for variable in container.env() {
        let Some(name) = variable.name().text().strip_prefix(prefix) else {
            continue;
        };
        let value = variable
            .literal()
            .as_str()
            .map_or_else(|| format!("$({name})"), str::to_owned);
        flags.push(Flag {
            name: name.to_lowercase().replace('_', "."),
            value: Some(value),
            position: None,
        });
    }
    flags
}

impl Flags {
    /// `environment_prefix` is for a program that also takes `--a.b` as the variable `PREFIX_A_B`.
    pub fn of(container: Container, namespace: &str, environment_prefix: Option<&str>) -> Self {
        let mut flags = environment_prefix
            .map(|prefix| from_environment(container, prefix))
            .unwrap_or_default();
        let mut words = words(container).into_iter().peekable();
        while let Some(Word { text, mut position }) = words.next() {
            if !text.starts_with('-') {
                continue;
            }
            let is_in_script = position.is_none();
            let flag = text.trim_start_matches('-');
            let (name, mut value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (flag, None),
            };
            let takes_next_word = value.is_none() && text.len() > 2;
            if let Some(next) = words.next_if(|next| takes_next_word && !next.text.starts_with('-')) {
                value = Some(next.text);
                position = joined(position, next.position);
            }
            if is_in_script {
                value = value.map(|value| value.trim_matches(['"', '\'']));
            }
            let value = value.map(|value| expand(value, container, namespace));
            flags.push(Flag {
                name: name.to_lowercase(),
                value,
                position,
            });
        }
        Self(flags)
    }

    /// The last one counts.
    pub fn get(&self, name: &str) -> Option<&Flag> {
        self.0.iter().rfind(|flag| flag.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.as_deref()
    }

    /// The value, unless it is empty, which most programs take for unset.
    pub fn non_empty(&self, name: &str) -> Option<&str> {
        self.value(name).filter(|value| !value.is_empty())
    }

    /// Whether a switch is on. One such as `--providers.x` is also switched on by `--providers.x.y`.
    pub fn is_on(&self, name: &str) -> Option<bool> {
        if let Some(flag) = self.get(name) {
            let is_off = flag
                .value
                .as_deref()
                .is_some_and(|value| value.is_empty() || parse_bool(value) == Some(false));
            return Some(!is_off);
        }
        let is_part = |flag: &Flag| flag.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        self.0.iter().any(is_part).then_some(true)
    }
}

/// Go's `ParseBool`.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn expand(text: &str, container: Container, namespace: &str) -> String {
    let mut expanded = text.to_owned();
    // A variable may refer to those before it, so the last is filled in first.
    for variable in container.env().rev() {
        if !expanded.contains("$(") || expanded.len() >= MAX_EXPANDED {
            break;
        }
        let is_namespace = variable.field_path().text() == "metadata.namespace";
        let value = if is_namespace {
            Some(namespace)
        } else {
            variable.literal().as_str()
        };
        if let Some(value) = value {
            expanded = expanded.replace(&format!("$({})", variable.name().text()), value);
        }
    }
    expanded
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_flags_in_each_spelling() {
        let container = json!({
            "command": ["/run", "--a", "one", "--on"],
            "args": ["--b=$(NS)/$(ID)", "--off=false", "--c=$(UNSET)"],
            "env": [
                {"name": "NS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
                {"name": "ID", "value": "x"},
                {"name": "T_P_Q_R", "value": "1"},
            ],
        });
        let flags = Flags::of(Container::new(&container), "edge", Some("T_"));
        assert_eq!(
            [flags.value("a"), flags.value("b"), flags.value("c")],
            [Some("one"), Some("edge/x"), Some("$(UNSET)")]
        );
        assert_eq!(
            ["on", "off", "p.q", "absent"].map(|name| flags.is_on(name)),
            [Some(true), Some(false), Some(true), None]
        );
        assert_eq!(
            flags.get("a").unwrap().position,
            Some(WordPosition {
                list: WordList::Command,
                items: 1..3
            })
        );

        let container = json!({"command": ["sh", "-c", "exec /run \\\n --a='one' 2>&1"]});
        let script = Flags::of(Container::new(&container), "edge", None);
        assert_eq!(
            (script.value("a"), script.get("a").unwrap().position.clone()),
            (Some("one"), None)
        );
    }
}
