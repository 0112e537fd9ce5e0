//! What keeps an Ingress in place, whatever its annotations are.

use super::options::Options;
use super::remarks::Remarks;
use super::select::ClassGroup;
use crate::controllers::vendor::Vendor;
use crate::engine::Context;
use crate::k8s::validity;
use crate::k8s::view::Ingress;
use crate::model::{Object, Problem};
use crate::schema;

const API_VERSION: &str = "networking.k8s.io/v1";

pub fn check(cx: &Context, options: &Options, group: &ClassGroup, ingress: &Object, remarks: &mut Remarks) {
    let mut block = |cause: &str, problem: Problem| remarks.block(cause, ingress, problem);
    let is_in_spec = |stray: &&Problem| stray.field.starts_with(&"spec".into());
    if ingress.api_version() != API_VERSION {
        let problem = Problem::new(format!("the Ingress is not {API_VERSION}")).at("apiVersion");
        block(
            "an old apiVersion",
            problem.help("let the ingress-v1 overlay convert it first"),
        );
    } else if let Err(mistyped) = validity::check_types(ingress) {
        block(
            "an invalid Ingress",
            Problem::new(&mistyped.message).at(&mistyped.field).help(&mistyped.help),
        );
    } else if let Some(stray) = schema::review(ingress.value(), cx.plan.kube_version)
        .unknown
        .iter()
        .find(is_in_spec)
    {
        let problem = Problem::new(format!(
            "an Ingress has no field {}, so what it serves is unclear",
            stray.field
        ))
        .at(&stray.field);
        block("an invalid Ingress", problem.help("correct the field"));
    }
    if ingress.name().is_empty() {
        block(
            "an invalid Ingress",
            Problem::new("the Ingress has no name")
                .at("metadata")
                .help("give it one"),
        );
    }
    if cx.stream.has_namesake(ingress) && cx.stream.territory(ingress).is_none() {
        let problem = Problem::new("its file has two Ingresses of this name").at("metadata.name");
        block("two Ingresses of one name", problem.help("remove or rename one"));
    }
    if (cx.is_withheld)(ingress.id) {
        let problem = Problem::new("the API server would refuse one of its routes, as another finding says");
        block("a route that is invalid", problem.help("report a bug"));
    }
    if group.class.vendor == Vendor::Alb {
        let field = Ingress::of(ingress)
            .class()
            .map(|class| class.path())
            .unwrap_or_default();
        let problem = Problem::new("AWS's controller takes even its ports and its scheme from annotations").at(field);
        block(
            "AWS's controller",
            problem.help("use the converter that comes with that controller"),
        );
    }
    if let Some(hold) = cx
        .stream
        .cluster
        .as_ref()
        .and_then(|sources| sources.holds.get(&ingress.id))
    {
        let problem = hold.problem.clone().at("metadata.name");
        match hold.may_be_dropped {
            true => remarks.lose(options, hold.cause, ingress, problem),
            false => remarks.block(hold.cause, ingress, problem),
        }
    }
}
