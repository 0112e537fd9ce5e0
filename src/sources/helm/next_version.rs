//! A render of the chart as its next version might be, which shows what changes however a template gets at it.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use serde_json::Value;

use super::chart::{Chart, METADATA};
use super::goal::RenderGoal;
use super::made_up::Subcharts;
use super::program::{Helm, Replaced, Scenario, ValuesFile};
use super::render::Render;
use crate::model::{Fields, Finding, Path};

const VERSION: &str = "99.99.99";

static REVISION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"[$.[:word:]]*\.Release\.Revision\b").ok());

pub fn is_tag(key: &str) -> bool {
    key == "tag" || key.ends_with("Tag")
}

/// The goal's objects in their order, with other versions, image tags and revision. None if that gives others, or fails.
pub fn objects(chart: &Chart, helm: &Helm, goal: &RenderGoal) -> Result<Option<Vec<Value>>, Finding> {
    let mut metadata = chart.metadata("").clone();
    ["version", "appVersion"]
        .into_iter()
        .for_each(|key| Path::from(key).put(&mut metadata, VERSION.into()));
    let mut replaced = Replaced::from([(METADATA.to_owned(), metadata.to_string().into_bytes())]);
    for file in chart
        .files
        .iter()
        .filter(|file| file.text().contains(".Release.Revision"))
    {
        let next = REVISION
            .as_ref()
            .map(|revision| revision.replace_all(&file.bytes, b"2").into_owned());
        replaced.extend(next.map(|bytes| (file.path.clone(), bytes)));
    }
    let mut values = goal.scenario.given();
    raise_tags(&Subcharts(chart).values(&values), &Path::default(), &mut values);
    let (name, bytes) = ("a later version".to_owned(), values.to_string().into_bytes());
    let values = Some(Arc::new(ValuesFile {
        made_up: vec![name.clone()],
        name,
        bytes,
    }));

    let output = helm.render(
        chart,
        &replaced,
        &Scenario {
            values,
            ..goal.scenario.clone()
        },
    )?;
    let Ok(mut render) = output.and_then(|output| Render::of(&output, "", chart)) else {
        return Ok(None);
    };
    render.drop_templates(&goal.old.dropped);
    let templates = |render: &Render| {
        render
            .objects
            .iter()
            .map(|object| object.template.clone())
            .collect::<Vec<_>>()
    };
    Ok((templates(&render) == templates(&goal.old)).then(|| render.values()))
}

fn raise_tags(all: &Value, path: &Path, values: &mut Value) {
    for (key, inner) in all.fields() {
        match inner {
            Value::Object(_) => raise_tags(inner, &path.key(key), values),
            Value::Null | Value::Number(_) | Value::String(_) if is_tag(key) => {
                path.key(key).put(values, VERSION.into())
            }
            _ => {}
        }
    }
}
