//! `--set OVERLAY.KEY=VALUE`, and a ConfigMap's `data`. The option's type decides how the text is read.

use serde_json::Value;

use super::schema::{self, alternatives, property};
use crate::model::{Fields, Finding, Path};
use crate::overlay::{self, options};
use crate::wording::did_you_mean;
use crate::yaml;

const DEEPEST_KEY: usize = 64;

/// Splits at dots; `\.` is a literal one.
pub fn split_key(key: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for part in key.split('.') {
        match parts.last_mut() {
            Some(last) if last.ends_with('\\') => *last = format!("{}.{part}", &last[..last.len() - 1]),
            _ => parts.push(part.to_owned()),
        }
    }
    parts
}

/// Sets one option and returns its path in the spec. A ConfigMap may also set the spec's own keys.
pub fn assign(spec: &mut Value, key: &str, text: &str, allows_spec_keys: bool) -> Result<Path, Finding> {
    let parts = split_key(key);
    let (mut path, root, keys) = match &parts[..] {
        [_] if allows_spec_keys => (Path::default(), schema::spec(), &parts[..]),
        [name, keys @ ..] if (1..DEEPEST_KEY).contains(&keys.len()) && !parts.contains(&String::new()) => {
            let Some(overlay) = overlay::named(name) else {
                return Err(refusal(format!("there is no overlay `{name}`")).help(did_you_mean(name, overlay::names())));
            };
            (only_entry(spec, name)?, schema::entry(overlay), keys)
        }
        _ => return Err(refusal(format!("`{key}` is not an option")).help("write OVERLAY.KEY=VALUE")),
    };
    let mut option = &root;
    for key in keys {
        path = path.key(key);
        option = property(option, key);
    }
    let value = typed(text, option).map_err(|error| refusal(error.message).help(error.help))?;
    path.put(spec, value);
    Ok(path)
}

fn refusal(message: String) -> Finding {
    options::unknown(Path::default(), message)
}

/// The path of the overlay's one entry, which may be written bare or as a list of one.
fn only_entry(spec: &Value, name: &str) -> Result<Path, Finding> {
    let entries = Path::from("overlays").key(name);
    match entries.get(spec).items().len() {
        0 => Ok(entries),
        1 => Ok(entries.index(0)),
        count => {
            let message = format!("the config has {count} entries for {name}, so it is unclear which to change");
            Err(refusal(message).help("set the option in the config"))
        }
    }
}

fn typed(text: &str, schema: &Value) -> Result<Value, yaml::SyntaxError> {
    let all = alternatives(schema);
    let allows = |name: &str| schema::allows(schema, name);
    let lists_strings = all.iter().any(|schema| schema["items"]["type"] == "string");
    let as_yaml = yaml::read(text);
    Ok(match (text.parse::<i64>(), as_yaml) {
        (Ok(number), _) if allows("integer") => number.into(),
        (_, Ok(value)) if (value.is_boolean() && allows("boolean")) || (value.is_array() && allows("array")) => value,
        _ if allows("string") => text.into(),
        _ if lists_strings => text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
        (_, Err(error)) if allows("object") || allows("array") => return Err(error),
        (_, Ok(value)) if !value.is_null() || text == "null" => value,
        _ => text.into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_type_of_the_option_decides() {
        let table = [
            ("daemonset.maxUnavailable", "2", json!(2)),
            ("daemonset.maxUnavailable", "50%", json!("50%")),
            ("daemonset.target.name", "123", json!("123")),
            ("daemonset.optional", "true", json!(true)),
            (r"daemonset.nodeSelector.example\.com/edge", "true", json!("true")),
            (
                "daemonset.tolerations",
                "[{operator: Exists}]",
                json!([{"operator": "Exists"}]),
            ),
            ("ingress-nginx.version", "1.10", json!("1.10")),
            ("ingress-gce.gceNodes", "a{1,3}", json!("a{1,3}")),
            ("istio-canary.canaryHash", "", json!("")),
            ("patch.set", "3", json!(3)),
            ("only", "rbac, patch", json!(["rbac", "patch"])),
            ("kubeVersion", "1.30", json!("1.30")),
        ];
        for (key, text, expected) in table {
            let mut spec = json!({});
            let path = assign(&mut spec, key, text, true).unwrap();
            assert_eq!(path.get(&spec), &expected, "{key}={text}");
        }
    }

    #[test]
    fn an_escaped_dot_is_part_of_the_key() {
        assert_eq!(split_key(r"a.b\.c\.d.e"), ["a", "b.c.d", "e"]);
    }
}
