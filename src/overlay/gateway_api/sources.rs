//! Reads a site's Ingresses, and finds what keeps one in place whatever its annotations are.

use std::rc::Rc;

use super::entry::Options;
use super::features;
use super::neighbours::steering::Steering;
use super::plan::Source;
use super::remarks::Remarks;
use super::site::Site;
use crate::controllers::dialect::Dialect;
use crate::engine::Context;
use crate::k8s::ingress::by_age;
use crate::k8s::validity;
use crate::k8s::view::Ingress;
use crate::model::{Object, Problem};
use crate::schema;

const API_VERSION: &str = "networking.k8s.io/v1";

/// The oldest first.
pub fn read(cx: &Context, entry: &Options, site: &Site, steering: &Steering) -> Vec<Rc<Source>> {
    let read = |(ingress, left_out): &(Object, Option<&'static str>)| {
        let (behaviour, mut remarks) = features::read(cx.stream, entry, site, ingress);
        check(cx, site, ingress, &mut remarks);
        steering.check(cx.stream, ingress, &mut remarks);
        Rc::new(Source {
            ingress: ingress.clone(),
            left_out: *left_out,
            behaviour,
            remarks,
        })
    };
    let mut sources: Vec<Rc<Source>> = site.ingresses.iter().map(read).collect();
    sources.sort_by_cached_key(|source| by_age(&source.ingress));
    sources
}

fn check(cx: &Context, site: &Site, ingress: &Object, remarks: &mut Remarks) {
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
        let problem = Problem::new("the sources of the Ingress cannot all take its routes");
        let help = "the warning that the fix is not made says why, and `lbfix --explain gateway-api` the ways out";
        block("its source", problem.help(help));
    }
    if site.class.dialect == Dialect::Alb {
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
}
