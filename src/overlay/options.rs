//! Reads options into their types, with errors that name the key and the nearest right one.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::model::{Finding, Path, Step, code};
use crate::wording::did_you_mean;

/// An option with a bad value. `problem` continues a sentence that starts with the option's name.
pub fn bad(option: impl Into<Path>, problem: impl AsRef<str>) -> Finding {
    let option = option.into();
    unknown(&option, format!("`{option}` {}", problem.as_ref()))
}

/// A config error at `option`, in the caller's own words.
pub fn unknown(option: impl Into<Path>, message: impl Into<String>) -> Finding {
    let mut finding = Finding::new(code::BAD_CONFIG, message);
    finding.field = option.into();
    finding
}

pub fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, Finding> {
    // serde would read a list as the fields in order.
    if !value.is_object() {
        return Err(unknown(Path::default(), "an entry must be a map of options").help("write it as `key: value`"));
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } => Some(Step::key(key)),
            _ => None,
        };
        explain(
            Path(error.path().iter().filter_map(step).collect()),
            &error.inner().to_string(),
            value,
        )
    })
}

fn explain(path: Path, error: &str, options: &Value) -> Finding {
    let quoted: Vec<&str> = error.split('`').skip(1).step_by(2).collect();
    let value = path.get(options);
    match quoted[..] {
        [name, ref known @ ..] if error.starts_with("unknown field") => {
            unknown(path, format!("there is no option `{name}`")).help(did_you_mean(name, known.iter().copied()))
        }
        [name, ref known @ ..] if error.starts_with("unknown variant") => {
            bad(path, format!("cannot be `{name}`")).help(did_you_mean(name, known.iter().copied()))
        }
        [name] if error.starts_with("missing field") => unknown(path, format!("the option `{name}` is required"))
            .help("add it; `lbfix --explain OVERLAY` lists the options"),
        _ if error.ends_with("expected a string") && (value.is_number() || value.is_boolean()) => {
            bad(path, format!("must be a string, but YAML reads it as {value}")).help("put quotes around it")
        }
        _ => {
            let (problem, help) = error
                .split_once("; ")
                .unwrap_or((error, "`lbfix --schema` gives each option's type"));
            let mut problem = problem.replace("a sequence", "a list").replace("sequence", "list");
            if let Some((found, _)) = problem.split_once("expected struct") {
                problem = format!("{found}expected a map");
            }
            bad(path, format!("is wrong: {problem}")).help(help)
        }
    }
}

pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
