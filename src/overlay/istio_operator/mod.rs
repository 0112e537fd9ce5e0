//! Applies an IstioOperator's `k8s.overlays` to the rendered objects, accumulating them as Istio 1.24 does.
//! If any patch does not fit an object, that object stays as it was.

mod operator;
mod render;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::k8s::{istio, kinds, validity};
use crate::model::{Context, Finding, Kind};
use crate::patch::source::Loader;
use operator::Operator;
use render::Render;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// A file with an IstioOperator, besides any in the input.
    file: Option<String>,
    /// The same, as text.
    inline: Option<String>,
    #[serde(skip)]
    operators: Vec<Operator>,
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
        for operator in cx.stream.of_kinds(&[kinds::ISTIO_OPERATOR]).into_iter().filter(|o| !o.skips(Self::NAME)) {
            match validity::check_types(&operator) {
                Ok(()) => in_stream.push(Operator::InStream(operator)),
                Err(finding) => cx.report(finding),
            }
        }
        let mut render: Option<Render> = None;
        for operator in in_stream.iter().chain(entries.iter().flat_map(|entry| &entry.operators)) {
            for component in istio::components(operator.value()) {
                let overlays = operator.overlays(&component);
                if !overlays.is_empty() {
                    render.get_or_insert_with(|| Render::new(cx)).component(cx, &component, &overlays);
                }
            }
        }
        render.into_iter().for_each(|render| render.commit(cx));
    }
}
