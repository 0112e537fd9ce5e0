//! What a host needs of its implementation beyond Gateway API's core: it is blocked where that is known to lack it, and
//! told where the implementation is not known.

use std::collections::BTreeSet;

use crate::k8s::kinds;
use crate::model::Problem;
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, PlannedTls, RoutePath};
use crate::routing::read::gateway::profile::{Feature, Profile};
use crate::routing::{Effect, kind};
use crate::wording::{Command, listed};

/// The emitter has judged these, as `drop` can give up what asks for them.
const OF_POLICIES: [Feature; 4] = [
    Feature::RequestHeaders,
    Feature::ResponseHeaders,
    Feature::Cors,
    Feature::BackendTls,
];
/// Gateway API demands these of every implementation.
const CORE: [Feature; 2] = [Feature::Certificates, Feature::RequestHeaders];

/// `has_class` is false for an inventory that names none.
pub fn check(profile: &Profile, has_class: bool, host: &mut HostPlan) {
    let needed: BTreeSet<Feature> = host.names.iter().flat_map(of_name).collect();
    for feature in needed
        .iter()
        .filter(|feature| !profile.has(**feature) && !OF_POLICIES.contains(feature))
    {
        let message = format!(
            "it needs {feature}, which {} {} refuses or does not claim",
            profile.title, profile.release
        );
        host.block(
            "what the implementation lacks",
            message,
            "move this host by hand, or to another implementation",
        );
    }
    let optional: Vec<&Feature> = needed.iter().filter(|feature| !CORE.contains(feature)).collect();
    if has_class && !profile.is_known() && !optional.is_empty() {
        let message = format!(
            "lbfix does not know what serves the class, and not every implementation has {}",
            listed(optional)
        );
        let help = format!(
            "add the GatewayClass to the input, or name it: {}",
            Command::set("gateway-api.implementation", "NAME")
        );
        host.remarks.differ(
            kind::IMPLEMENTATION,
            &host.anchor.object,
            Problem::new(message).at(&host.anchor.field).help(help),
        );
    }
}

fn of_name(name: &NamePlan) -> Vec<Feature> {
    let has_grpc_route = [&name.http, &name.https]
        .into_iter()
        .any(|rules| grpc::route_kind(name, rules) == kinds::GRPC_ROUTE);
    let own = [
        (Feature::Certificates, matches!(name.tls, PlannedTls::Terminate(_))),
        (Feature::TlsRoute, matches!(name.tls, PlannedTls::Passthrough(_))),
        (Feature::GrpcRoute, has_grpc_route),
    ];
    own.into_iter()
        .chain(name.rules().flat_map(of_rule))
        .filter(|(_, is_needed)| *is_needed)
        .map(|(feature, _)| feature)
        .collect()
}

fn of_rule(rule: &PlannedRule) -> [(Feature, bool); 11] {
    let (to, has) = (rule.redirect(), |is_wanted: fn(&Effect) -> bool| {
        rule.effects().any(is_wanted)
    });
    [
        (Feature::RegexPath, matches!(rule.path, RoutePath::Regex(_))),
        (Feature::RedirectStatus, to.is_some_and(|to| to.status > 302)),
        (Feature::RedirectScheme, to.is_some_and(|to| to.scheme.is_some())),
        (Feature::RedirectPath, to.is_some_and(|to| to.path.is_some())),
        (Feature::RedirectPort, to.is_some_and(|to| to.port.is_some())),
        (Feature::PathRewrite, rule.rewrite().is_some()),
        (
            Feature::HostRewrite,
            has(|effect| matches!(effect, Effect::UpstreamHost(_))),
        ),
        (
            Feature::RequestHeaders,
            has(|effect| matches!(effect, Effect::RequestHeaders(_))),
        ),
        (
            Feature::ResponseHeaders,
            has(|effect| matches!(effect, Effect::ResponseHeaders(_))),
        ),
        (Feature::Cors, has(|effect| matches!(effect, Effect::Cors(_)))),
        (
            Feature::BackendTls,
            has(|effect| matches!(effect, Effect::BackendTls(_))),
        ),
    ]
}
