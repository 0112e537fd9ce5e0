//! Reports where traffic would stop between balancer and pods. It changes nothing; the work is in `traffic/`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Overlay, Scope};
use crate::engine::Context;
use crate::model::Kind;
use crate::traffic::{self, Graph};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Overlay for Options {
    const NAME: &'static str = "traffic-path";
    const MANUAL: &'static str = include_str!("../../docs/overlays/traffic-path.md");
    const IS_AUTOMATIC: bool = true;
    const SCOPE: Scope = Scope::ChecksCluster;
    const READS: &'static [Kind] = traffic::READS;

    fn run(_: &[Self], cx: &mut Context) {
        let findings = traffic::check_all(&Graph::new(cx.stream, cx.plan.kube_version));
        findings.into_iter().for_each(|finding| cx.report(finding));
    }
}
