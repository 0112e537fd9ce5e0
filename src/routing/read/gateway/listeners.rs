//! The listeners that a Gateway has together with its ListenerSets, and which of them conflict. From
//! apis/v1/gateway_types.go and listenerset_types.go of Gateway API.

use std::collections::HashMap;

use super::attach::allows_set;
use crate::engine::Stream;
use crate::k8s::ingress::by_age;
use crate::k8s::view::{Gateway, Listener};
use crate::model::{Id, Object, is_placeholder};

/// A listener, with the Gateway or the ListenerSet that lists it.
#[derive(Clone, Copy)]
pub struct HeldListener<'a> {
    pub holder: &'a Object,
    pub listener: Listener<'a>,
}

#[derive(Clone)]
pub struct Listeners {
    /// The Gateway, and then the ListenerSets that it takes, in the order of their precedence.
    pub holders: Vec<Object>,
    /// For a listener that is not programmed, by its holder and position, the one that it conflicts with.
    conflicts: HashMap<(Id, usize), (usize, usize)>,
}

impl Listeners {
    /// `sets` are those that name the Gateway as their parent.
    pub fn of(stream: &Stream, gateway: &Object, mut sets: Vec<Object>) -> Self {
        sets.retain(|set| allows_set(stream, gateway, set));
        sets.sort_by_cached_key(by_age);
        sets.insert(0, gateway.clone());
        Self {
            conflicts: conflicts(&sets),
            holders: sets,
        }
    }

    pub fn gateway(&self) -> &Object {
        &self.holders[0]
    }

    pub fn all(&self) -> impl Iterator<Item = HeldListener<'_>> {
        self.holders.iter().flat_map(|holder| {
            Gateway::of(holder)
                .listeners()
                .map(move |listener| HeldListener { holder, listener })
        })
    }

    /// The listener that keeps this one from being programmed.
    pub fn rival_of(&self, holder: &Object, listener: Listener) -> Option<HeldListener<'_>> {
        let (index, position) = self.conflicts.get(&(holder.id, listener.position()))?;
        let holder = &self.holders[*index];
        Some(HeldListener {
            holder,
            listener: Gateway::of(holder).listener(*position),
        })
    }
}

/// What the listeners of one port must share. UDP has ports of its own.
fn family(listener: Listener<'_>) -> Option<&str> {
    match listener.protocol().text() {
        "HTTPS" | "TLS" => Some("TLS"),
        own @ ("HTTP" | "TCP") => Some(own),
        _ => None,
    }
}

/// Of two in one object neither is programmed. Otherwise the earlier stays.
fn conflicts(holders: &[Object]) -> HashMap<(Id, usize), (usize, usize)> {
    let (mut by_port, mut by_name) = (HashMap::new(), HashMap::new());
    let (mut conflicts, mut mixed) = (HashMap::new(), HashMap::new());
    for (index, holder) in holders.iter().enumerate() {
        for listener in Gateway::of(holder).listeners() {
            let (Some(port), Some(family)) = (listener.port().value().as_i64(), family(listener)) else {
                continue;
            };
            let (own, hostname) = ((index, listener.position()), listener.hostname().text());
            let (first, first_family) = *by_port.entry(port).or_insert((own, family));
            let rival = match first_family == family {
                true if is_placeholder(hostname) => own,
                true => *by_name.entry((port, hostname)).or_insert(own),
                false => first,
            };
            if rival != own {
                conflicts.insert((holder.id, own.1), rival);
            }
            if rival != own && rival.0 == index {
                conflicts.insert((holder.id, rival.1), own);
                mixed.extend((first_family != family).then_some(((index, port), own)));
            }
        }
    }
    // Where protocols conflict, so does every listener of that object on the port.
    for (index, holder) in holders.iter().enumerate().filter(|_| !mixed.is_empty()) {
        for listener in Gateway::of(holder).listeners().filter(|one| family(*one).is_some()) {
            if let Some(rival) = listener
                .port()
                .value()
                .as_i64()
                .and_then(|port| mixed.get(&(index, port)))
            {
                conflicts.entry((holder.id, listener.position())).or_insert(*rival);
            }
        }
    }
    conflicts
}
