//! Helm's values: reading, merging and `--set`.

use serde_json::Value;

use crate::model::{Fields, Path, Step};
use crate::yaml;

/// No chart's value lies deeper.
const DEEPEST_PARAMETER: usize = 16;

/// The documents of a text, merged. The error says what is wrong, and quotes nothing of it.
pub fn read(text: &str) -> Result<Value, &'static str> {
    let mut values = Value::Null;
    for piece in yaml::split::split(text) {
        match yaml::parse_with(&text[piece.body], yaml::Syntax::Config, yaml::Detail::Nothing)
            .map(|parsed| parsed.value)
        {
            Ok(Value::Null) => {}
            Ok(map @ Value::Object(_)) => merge(&mut values, &map),
            Ok(_) => return Err("is no map of values"),
            Err(_) => return Err("is not YAML"),
        }
    }
    Ok(values)
}

/// Maps merge, and anything else replaces. A null stays, as it takes one of the chart's defaults away.
pub fn merge(values: &mut Value, later: &Value) {
    match (values, later) {
        (Value::Object(values), Value::Object(later)) => {
            for (key, value) in later {
                merge(values.entry(key).or_insert(Value::Null), value);
            }
        }
        (values, later) => values.clone_from(later),
    }
}

/// As `--set` reads `a.b\.c[0]`. None for one that no chart can have.
pub fn path_of_parameter(name: &str) -> Option<Path> {
    let mut steps = Vec::new();
    for part in name.replace(r"\.", "\n").split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::key(&pieces.next()?.replace('\n', ".")));
        for index in pieces {
            steps.push(Step::Index(index.strip_suffix(']')?.parse::<u8>().ok()?.into()));
        }
    }
    (steps.len() <= DEEPEST_PARAMETER).then_some(Path(steps))
}

/// The value that `--set` makes of a parameter.
pub fn as_helm_sets(parameter: &Value) -> Value {
    let Some(text) = parameter.as_str() else {
        return parameter.clone();
    };
    match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(items) if !items.starts_with('{') => items.split(',').collect(),
        _ if text == "null" => Value::Null,
        _ => typed(text).unwrap_or_else(|| text.replace(r"\,", ",").into()),
    }
}

/// The boolean or whole number that a text spells.
pub fn typed(text: &str) -> Option<Value> {
    let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
    number.map(Value::from).or(text.parse::<bool>().ok().map(Value::from))
}

/// Whether a block of values is switched off.
pub fn is_disabled(block: &Value) -> bool {
    block.get("enabled").is_some_and(|switch| switch.printed() == "false")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_merge_and_lists_and_nulls_replace() {
        let values = read("a: {b: 1, c: [1, 2], d: 1}\n---\na: {c: [3], d: null}\n").unwrap();
        assert_eq!(values, json!({"a": {"b": 1, "c": [3], "d": null}}));
        assert_eq!(read("- a"), Err("is no map of values"));
        assert_eq!(read("a: [hunter2"), Err("is not YAML"));
    }
}
