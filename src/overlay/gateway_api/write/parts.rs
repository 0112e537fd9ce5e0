//! Divides a name's rules by Ingress, by listener and by guard. A route can stand in only one namespace, and all its rules
//! hold on all its listeners and under all its policies.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::k8s::kinds;
use crate::model::{Id, Kind, Object, Path};
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::emit::rules::{Extension, RuleDraft, backend_reference};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{NamePlan, PlannedRule, PlannedTls};

/// Gives the name of the object that holds an extension for an Ingress.
pub type NameExtension<'a> = &'a mut dyn FnMut(&Object, &Extension) -> Value;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Listens {
    Tls,
    Both,
    Http,
}

/// What one rule of the plan has become.
#[derive(Clone)]
pub struct WrittenRule<'t> {
    pub rules: Vec<Value>,
    /// The entry of `paths` that it comes from.
    pub origin: Option<&'t Path>,
    pub is_redirect: bool,
    pub is_forward: bool,
}

pub struct RoutePart<'t> {
    pub ingress: &'t Object,
    pub kind: Kind,
    pub listens: Listens,
    pub written: Vec<WrittenRule<'t>>,
    /// Those that are attached to its route.
    pub policies: Vec<Extension>,
}

/// The Ingress, and the policies that guard the rules. A policy guards all its route's rules, redirects too.
type PartKey = (Id, String);

impl RoutePart<'_> {
    pub fn rules(&self) -> impl Iterator<Item = &Value> {
        self.written.iter().flat_map(|written| &written.rules)
    }
}

pub fn of<'t>(emitter: &dyn Emitter, name: &NamePlan<'t>, name_extension: NameExtension) -> Vec<RoutePart<'t>> {
    let mut write = |rules: &[PlannedRule<'t>], listens, adapt: fn(RuleDraft) -> RuleDraft| {
        let kind = grpc::route_kind(name, rules);
        let mut parts = BTreeMap::<PartKey, RoutePart>::new();
        for rule in rules {
            let ingress = rule.ingress();
            let finish = |draft| adapt(draft).finish(kind, |extension| name_extension(ingress, extension));
            let written = WrittenRule {
                rules: emitter.drafts(name, rule, kind).into_iter().map(finish).collect(),
                origin: rule.from.listed_path().map(|_| &rule.from.origin.field),
                is_redirect: rule.redirect().is_some(),
                is_forward: rule.forwards(),
            };
            let new = || RoutePart {
                ingress,
                kind,
                listens,
                written: Vec::new(),
                policies: Vec::new(),
            };
            let policies = emitter.route_policies(rule);
            let guards = policies
                .iter()
                .filter(|policy| policy.guards)
                .map(|policy| policy.spec.to_string())
                .collect();
            let part = parts.entry((ingress.id, guards)).or_insert_with(new);
            part.written.push(written);
            // The Ingress's rules that forward have the same others, and to the rest those do no harm.
            if policies.len() > part.policies.len() {
                part.policies = policies;
            }
        }
        parts
    };
    let mut plain = write(&name.http, Listens::Http, |draft| draft);
    let mut secure = write(&name.https, Listens::Tls, |draft| draft);
    match name.tls {
        PlannedTls::InFront => {
            let forwarded = write(&name.https, Listens::Http, RuleDraft::for_forwarded_https);
            for ((key, secure), forwarded) in std::mem::take(&mut secure).into_iter().zip(forwarded.into_values()) {
                add_forwarded(&mut plain, key, &secure, forwarded);
            }
        }
        PlannedTls::Passthrough(backend) => {
            let ingress = &backend.origin.object;
            let rules = vec![json!({"backendRefs": [backend_reference(ingress, backend, None)]})];
            let written = vec![WrittenRule {
                rules,
                origin: None,
                is_redirect: false,
                is_forward: true,
            }];
            secure.insert(
                (ingress.id, String::new()),
                RoutePart {
                    policies: Vec::new(),
                    ingress,
                    kind: kinds::TLS_ROUTE,
                    listens: Listens::Tls,
                    written,
                },
            );
        }
        PlannedTls::None | PlannedTls::Terminate(_) => {}
    }
    for (id, part) in &mut secure {
        if plain.get(id).is_some_and(|other| {
            other.kind == part.kind && other.policies == part.policies && other.rules().eq(part.rules())
        }) {
            plain.remove(id);
            part.listens = Listens::Both;
        }
    }
    secure.into_values().chain(plain.into_values()).collect()
}

/// `forwarded` has the rules of `secure`, each with a match for X-Forwarded-Proto. Adds those that do not answer as
/// plain HTTP does anyway.
fn add_forwarded<'t>(
    plain: &mut BTreeMap<PartKey, RoutePart<'t>>,
    key: PartKey,
    secure: &RoutePart,
    mut forwarded: RoutePart<'t>,
) {
    let earlier = plain.remove(&key).map(|part| part.written).unwrap_or_default();
    let known: HashSet<&Vec<Value>> = earlier.iter().map(|written| &written.rules).collect();
    let mut unmatched = secure.written.iter();
    forwarded
        .written
        .retain(|_| unmatched.next().is_some_and(|rule| !known.contains(&rule.rules)));
    forwarded.written.extend(earlier);
    plain.insert(key, forwarded);
}
