//! Divides a name's rules by Ingress and by listener. A route can stand in only one namespace, and all its rules hold on
//! all its listeners.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use serde_json::{Value, json};

use super::rules::{self, Form, NameExtension};
use crate::k8s::kinds;
use crate::model::{Id, Kind, Path};
use crate::overlay::gateway_api::hosts::grpc;
use crate::overlay::gateway_api::plan::{Action, Name, Rule, Source, Tls};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Listens {
    Tls,
    Both,
    Http,
}

/// What one rule of the plan has become.
#[derive(Clone)]
pub struct Written {
    pub rules: Vec<Value>,
    pub origin: Option<Path>,
    pub is_redirect: bool,
}

pub struct Part {
    pub source: Rc<Source>,
    pub kind: Kind,
    pub listens: Listens,
    pub written: Vec<Written>,
}

impl Part {
    pub fn rules(&self) -> impl Iterator<Item = &Value> {
        self.written.iter().flat_map(|written| &written.rules)
    }
}

pub fn of(name: &Name, name_extension: NameExtension) -> Vec<Part> {
    let has_mixed_guards = name.has_mixed_guards();
    let mut write = |rules: &[Rule], listens, is_forwarded_https| {
        let kind = grpc::route_kind(name, rules);
        let form = Form {
            kind,
            is_forwarded_https,
            has_mixed_guards,
        };
        let mut parts = BTreeMap::<Id, Part>::new();
        for rule in rules {
            let new = || Part {
                source: rule.source.clone(),
                kind,
                listens,
                written: Vec::new(),
            };
            let (rules, is_redirect) = (
                rules::write(rule, form, name_extension),
                matches!(rule.action, Action::Redirect(_)),
            );
            parts
                .entry(rule.source.ingress.id)
                .or_insert_with(new)
                .written
                .push(Written {
                    rules,
                    origin: rule.origin.clone(),
                    is_redirect,
                });
        }
        parts
    };
    let mut plain = write(&name.http, Listens::Http, false);
    let mut secure = write(&name.https, Listens::Tls, false);
    match &name.tls {
        Tls::InFront => {
            let forwarded = write(&name.https, Listens::Http, true);
            for (secure, forwarded) in std::mem::take(&mut secure).into_values().zip(forwarded.into_values()) {
                add_forwarded(&mut plain, &secure, forwarded);
            }
        }
        Tls::Passthrough(source, backend) => {
            let rule = json!({"backendRefs": [rules::backend_reference(source, backend, None)]});
            let written = vec![Written {
                rules: vec![rule],
                origin: None,
                is_redirect: false,
            }];
            secure.insert(
                source.ingress.id,
                Part {
                    source: source.clone(),
                    kind: kinds::TLS_ROUTE,
                    listens: Listens::Tls,
                    written,
                },
            );
        }
        Tls::None | Tls::Terminate(_) => {}
    }
    for (id, part) in &mut secure {
        if plain
            .get(id)
            .is_some_and(|other| other.kind == part.kind && other.rules().eq(part.rules()))
        {
            plain.remove(id);
            part.listens = Listens::Both;
        }
    }
    secure.into_values().chain(plain.into_values()).collect()
}

/// Adds each of `forwarded` whose twin in `secure` is not what plain HTTP gets anyway.
fn add_forwarded(plain: &mut BTreeMap<Id, Part>, secure: &Part, mut forwarded: Part) {
    let id = secure.source.ingress.id;
    let earlier = plain.remove(&id).map(|part| part.written).unwrap_or_default();
    let known: HashSet<&Vec<Value>> = earlier.iter().map(|written| &written.rules).collect();
    let mut twins = secure.written.iter();
    forwarded
        .written
        .retain(|_| twins.next().is_some_and(|twin| !known.contains(&twin.rules)));
    forwarded.written.extend(earlier);
    plain.insert(id, forwarded);
}
