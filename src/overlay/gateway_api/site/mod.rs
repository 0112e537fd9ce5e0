//! A site is what one controller serves in one cluster: the Ingresses that merge, and that will share a Gateway.

pub mod classes;
pub mod controller;
pub mod environments;

use std::collections::{BTreeMap, HashSet};

use super::entry::Options;
use crate::engine::{Context, Environment};
use crate::k8s::view::Metadata;
use crate::model::{Id, Object, Purpose};
use classes::{Class, Classes};
use controller::{Installations, Settings};
use environments::Environments;

/// cert-manager makes such an Ingress for the minutes of a challenge, and an export from a cluster may show it.
const SOLVER_LABEL: &str = "acme.cert-manager.io/http01-solver";

pub struct Site {
    pub class: Class,
    pub environment: Environment,
    pub settings: Settings,
    /// The first that is not left out. Findings about the whole site point at it.
    pub first: Object,
    /// In input order, each with the reason why it is left out, if it is.
    pub ingresses: Vec<(Object, Option<&'static str>)>,
    /// The other classes that the entry would put on the same Gateway.
    pub rival_classes: Vec<String>,
}

pub struct Selection {
    pub sites: Vec<Site>,
    /// The Ingresses of other classes.
    pub passed_over: Vec<Object>,
    /// Whether the entry names any Ingress, be it one that it may not change.
    pub has_match: bool,
}

pub fn select(cx: &Context, entry: &Options, ingresses: &[Object], environments: &Environments) -> Selection {
    let installations = Installations::of(cx.stream);
    let mut by_environment = BTreeMap::<Environment, Vec<Object>>::new();
    for ingress in ingresses
        .iter()
        .filter(|ingress| !Metadata::of(ingress).labels().contains_key(SOLVER_LABEL))
    {
        by_environment
            .entry(environments.of(cx.stream, ingress))
            .or_default()
            .push(ingress.clone());
    }
    let mut selection = Selection {
        sites: Vec::new(),
        passed_over: Vec::new(),
        has_match: false,
    };
    for (environment, ingresses) in by_environment {
        let classes = Classes::of(cx.stream, &ingresses, &installations);
        let (named, others): (Vec<&Object>, Vec<&Object>) = ingresses
            .iter()
            .partition(|ingress| is_named(cx, entry, ingress, classes.of_ingress(ingress)));
        selection.has_match |= !named.is_empty();
        selection.passed_over.extend(
            others
                .into_iter()
                .filter(|other| other.purpose == Purpose::Manifest)
                .cloned(),
        );

        let chosen = classes.among(named.iter().copied().filter(|ingress| cx.may_edit(ingress)));
        let named: HashSet<Id> = named.iter().map(|ingress| ingress.id).collect();
        for &class in &chosen {
            // One that names no class may be served by any controller.
            let is_member = |ingress: &&Object| [class.name.as_str(), ""].contains(&classes.name_of(ingress));
            let with_reason = |ingress: &Object| {
                (
                    ingress.clone(),
                    why_left_out(cx, ingress, named.contains(&ingress.id), classes.name_of(ingress)),
                )
            };
            let members: Vec<_> = ingresses.iter().filter(is_member).map(with_reason).collect();
            let Some((first, _)) = members.iter().find(|(_, left_out)| left_out.is_none()) else {
                continue;
            };
            selection.sites.push(Site {
                class: class.clone(),
                environment,
                settings: installations.settings(cx.stream, entry, class, first),
                rival_classes: chosen
                    .iter()
                    .filter(|other| other.name != class.name)
                    .map(|c| c.name.clone())
                    .collect(),
                first: first.clone(),
                ingresses: members,
            });
        }
    }
    selection
}

fn is_named(cx: &Context, entry: &Options, ingress: &Object, class: &Class) -> bool {
    let is_in_class = entry.ingress_class.as_ref().is_none_or(|name| *name == class.name);
    match &entry.target {
        Some(target) => is_in_class && target.selects(ingress, cx),
        None => is_in_class && (class.is_nginx() || entry.ingress_class.is_some()),
    }
}

fn why_left_out(cx: &Context, ingress: &Object, is_named: bool, class: &str) -> Option<&'static str> {
    if ingress.purpose != Purpose::Manifest {
        Some("is excluded, or built apart")
    } else if !cx.may_edit(ingress) {
        Some("has a skip annotation")
    } else if !is_named && class.is_empty() {
        Some("names no class, and no target names it")
    } else if !is_named {
        Some("is not in the target")
    } else {
        None
    }
}
