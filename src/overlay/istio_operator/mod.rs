//! Applies an IstioOperator's `k8s.overlays` to the rendered objects, accumulating them as Istio 1.24 does.
//! If any patch does not fit an object, that object stays as it was. Unasked, so does one whose patches would repeat.

mod operator;
mod render;
mod repeats;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::controllers::istio;
use crate::engine::Context;
use crate::k8s::{kinds, validity};
use crate::model::{Finding, Kind, Object, Purpose};
use crate::patch::source::Loader;
use operator::OperatorSource;
use render::IstioRender;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A file with an IstioOperator, besides any in the input.
    file: Option<String>,
    /// The same, as text.
    inline: Option<String>,
    #[serde(skip)]
    operators: Vec<OperatorSource>,
}

impl Overlay for Options {
    const NAME: &'static str = "istio-operator";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/istio-operator.md");
    const IS_AUTOMATIC: bool = true;
    const RUNS_USER_EDITS: bool = true;
    const READS: &'static [Kind] = &[kinds::ISTIO_OPERATOR];

    fn prepare(&mut self, loader: &Loader) -> Result<(), Finding> {
        if let Some(source) = loader.load(self.file.as_deref(), self.inline.as_deref())? {
            self.operators = operator::load(&source)?;
        }
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        let mut in_stream = Vec::new();
        for operator in cx
            .stream
            .of_kinds(&[kinds::ISTIO_OPERATOR])
            .into_iter()
            .filter(|o| !o.skips(Self::NAME))
        {
            match validity::check_types(&operator) {
                Ok(()) => in_stream.push(OperatorSource::InStream(operator)),
                Err(finding) => cx.report(finding),
            }
        }
        let operators: Vec<&OperatorSource> = in_stream
            .iter()
            .chain(entries.iter().flat_map(|entry| &entry.operators))
            .collect();
        let has_overlays = |operator: &&OperatorSource| {
            istio::components(operator.value())
                .iter()
                .any(|component| component.spec.overlays().next().is_some())
        };
        if !operators.iter().any(has_overlays) {
            return;
        }
        let is_rendered = |object: &Object| object.purpose == Purpose::Manifest && !object.is(kinds::ISTIO_OPERATOR);
        let render = IstioRender::of(cx, cx.stream.matching(is_rendered), &operators);
        let is_asked_for = !entries.is_empty() || cx.plan.enabled_by_name.contains(Self::NAME);
        let mut repeats = repeats::all(cx, &render, &operators);
        render.findings.iter().for_each(|finding| cx.report(finding.clone()));
        for (object, value) in render.results() {
            let found = repeats.remove(&object.id).unwrap_or_default();
            found
                .iter()
                .for_each(|repeat| cx.report(repeat.finding(object, is_asked_for)));
            if found.is_empty() || is_asked_for {
                cx.fix("applies the IstioOperator's k8s.overlays", |edit| {
                    edit.draft(object).value = value.clone();
                    Ok(())
                });
            }
        }
    }
}
