//! Where a proxy lets a rule's requests in, as far as its table does not hold that. One entrance may be private and
//! another public.

use std::collections::BTreeSet;

use crate::k8s::kinds;
use crate::k8s::view::{Ingress, IngressRoute, Route};
use crate::routing::read::ingress::ENTRY_POINTS;
use crate::routing::read::traefik::ingress_routes::is_secure;
use crate::traffic::survey::Handling;
use crate::wording::listed;

pub struct Entrances {
    noun: &'static str,
    /// Empty for all that the proxy has.
    names: BTreeSet<String>,
}

impl Entrances {
    /// None if the table tells all.
    pub fn of(Handling { proxy, answer }: &Handling) -> Option<Self> {
        let object = &answer.rule?.origin.object;
        let (noun, names) = if let Some(selector) = &proxy.selector {
            ("pods of the selector", BTreeSet::from([selector.clone()]))
        } else if object.is(kinds::INGRESS_ROUTE) {
            entry_points(IngressRoute::of(object).entry_points().texts())
        } else if proxy.is_traefik {
            entry_points(Ingress::of(object).annotations().get(ENTRY_POINTS).text().split(','))
        } else if !proxy.is_in_input && proxy.kind == kinds::HTTP_ROUTE.name {
            let gateway = proxy.name.rsplit('/').next();
            let parents = Route::of(object).parents().filter(|to| to.name().as_str() == gateway);
            let sections = parents.map(|to| to.section_name().as_str().map(str::to_owned));
            ("listener", sections.collect::<Option<_>>().unwrap_or_default())
        } else {
            return None;
        };
        Some(Self { noun, names })
    }

    pub fn has_more_than(&self, old: &Self) -> bool {
        self.noun == old.noun && !old.names.is_empty() && (self.names.is_empty() || !self.names.is_subset(&old.names))
    }

    pub fn describe(&self) -> String {
        match self.names.is_empty() {
            true => format!("every {}", self.noun),
            false => format!("the {} {}", self.noun, listed(&self.names)),
        }
    }
}

/// The table tells the usual two apart.
fn entry_points<'a>(names: impl Iterator<Item = &'a str>) -> (&'static str, BTreeSet<String>) {
    let names = names.map(str::trim).filter(|name| !name.is_empty());
    let shown = |name| is_secure(name).map_or(name, |_| "web or websecure").to_owned();
    ("entry point", names.map(shown).collect())
}
