//! Which routes of a VirtualService a Rollout means, and whether each leads to both of its sides.

use std::collections::BTreeSet;

use serde_json::Value;

use super::rollout::Routing;
use crate::engine::Draft;
use crate::model::{Fields, Finding, Object, Path, Severity, code};
use crate::wording::did_you_mean;

/// Each section of a VirtualService, with the Rollout's list that chooses among its routes.
const SECTIONS: [(&str, &str); 3] = [("http", "routes"), ("tls", "tlsRoutes"), ("tcp", "tcpRoutes")];

/// The routes to weight. Every section that exists takes part, even one that the Rollout lists nothing for.
pub fn choose(service: &Draft, selection: &Value, routing: &Routing) -> Result<BTreeSet<Path>, Finding> {
    let spec = &service.value["spec"];
    if SECTIONS.iter().all(|(key, _)| spec[key].is_null()) {
        let message = format!("it has no http, tls or tcp routes for {} to weight", routing.rollout);
        return Err(service
            .finding(code::CANARY_INVALID, "spec", message)
            .help("add a route that leads to both sides"));
    }
    let mut chosen = BTreeSet::new();
    for (key, list) in SECTIONS.into_iter().filter(|(key, _)| !spec[key].is_null()) {
        let section = RouteSection {
            service,
            routing,
            key,
            list,
            routes: spec[key].items(),
        };
        for index in section.choose(selection[list].items())? {
            section.validate(index)?;
            chosen.insert(section.path().index(index));
        }
    }
    // A mirror step's route copies the split, and is not validated.
    let is_mirror =
        |route: &Value| !route["mirror"].is_null() && routing.managed_routes.contains(&route["name"].text());
    chosen.extend(
        spec["http"]
            .items_at("spec.http")
            .filter(|(_, route)| is_mirror(route))
            .map(|(at, _)| at),
    );
    Ok(chosen)
}

pub fn none_chosen(service: &Object, rollout: &Object) -> Finding {
    let message = format!("{rollout} chooses none of its routes, so no traffic is moved here");
    let finding = service
        .finding(code::CANARY_SPLIT, "spec", message)
        .with_severity(Severity::Warning);
    finding.help(
        "list the route in the Rollout's `routes`; beside managed routes, only an unnamed one is chosen by default",
    )
}

/// Argo Rollouts cuts a host at its first dot, whatever namespace follows.
pub fn service_of(destination: &Value) -> &str {
    destination["destination"]["host"]
        .text()
        .split('.')
        .next()
        .unwrap_or_default()
}

pub fn subset_of(destination: &Value) -> &str {
    destination["destination"]["subset"].text()
}

struct RouteSection<'a> {
    service: &'a Draft,
    routing: &'a Routing<'a>,
    key: &'static str,
    list: &'static str,
    routes: &'a [Value],
}

impl RouteSection<'_> {
    fn path(&self) -> Path {
        Path::from("spec").at(self.key)
    }

    fn invalid(&self, problem: String) -> Finding {
        self.service
            .finding(code::CANARY_INVALID, self.path(), format!("{} {problem}", self.path()))
    }

    fn choose(&self, entries: &[Value]) -> Result<Vec<usize>, Finding> {
        match self.key {
            _ if entries.is_empty() => Ok(self.only_route()?.into_iter().collect()),
            "http" => entries.iter().map(|name| self.named(&name.printed())).collect(),
            _ => Ok(entries
                .iter()
                .map(|entry| self.matching(entry))
                .collect::<Result<Vec<_>, _>>()?
                .concat()),
        }
    }

    fn only_route(&self) -> Result<Option<usize>, Finding> {
        let is_managed =
            |route: &&Value| self.key == "http" && self.routing.managed_routes.contains(&route["name"].text());
        match self.routes.iter().filter(|route| !is_managed(route)).count() {
            _ if self.routes.len() == 1 => Ok(Some(0)),
            0 | 1 => Ok(self.routes.iter().position(|route| route["name"].text().is_empty())),
            count => Err(self
                .invalid(format!(
                    "has {count} routes, and {} does not say which to weight",
                    self.routing.rollout
                ))
                .help(format!(
                    "list them in the Rollout's `{}` for this VirtualService",
                    self.list
                ))),
        }
    }

    fn named(&self, name: &str) -> Result<usize, Finding> {
        let names = || self.routes.iter().map(|route| route["name"].text());
        names().position(|known| known == name).ok_or_else(|| {
            let known: Vec<&str> = names().filter(|known| !known.is_empty()).collect();
            let help = if known.is_empty() {
                "give the route that name".to_owned()
            } else {
                did_you_mean(name, known)
            };
            self.invalid(format!(
                "has no route named `{name}`, which {} lists in `routes`",
                self.routing.rollout
            ))
            .help(help)
        })
    }

    /// All the routes with exactly the entry's port and, for TLS, exactly its set of SNI hosts.
    fn matching(&self, entry: &Value) -> Result<Vec<usize>, Finding> {
        let wanted = self.criteria(std::slice::from_ref(entry));
        let fits = |&index: &usize| self.criteria(self.routes[index]["match"].items()) == wanted;
        let found: Vec<usize> = (0..self.routes.len()).filter(fits).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let problem = format!(
            "has no route for {entry}, which {} lists in `{}`",
            self.routing.rollout, self.list
        );
        let what = if self.key == "tls" {
            "port and all of its sniHosts"
        } else {
            "port"
        };
        Err(self.invalid(problem).help(format!(
            "give exactly the route's {what}; what is left out is no wildcard"
        )))
    }

    /// The ports and SNI hosts of all the match blocks. An absent port is 0.
    fn criteria<'v>(&self, blocks: &'v [Value]) -> (BTreeSet<String>, BTreeSet<&'v str>) {
        let port = |port: &Value| if port.is_null() { "0".to_owned() } else { port.printed() };
        let ports = blocks
            .iter()
            .map(|block| &block["port"])
            .chain(blocks.is_empty().then_some(&Value::Null));
        let hosts = blocks
            .iter()
            .filter(|_| self.key == "tls")
            .flat_map(|block| block["sniHosts"].texts());
        (ports.map(port).collect(), hosts.collect())
    }

    fn validate(&self, index: usize) -> Result<(), Finding> {
        let is_by_subset = self.routing.subsets.is_some();
        let sides = self.routing.subsets.unwrap_or(self.routing.services);
        let key = if is_by_subset { "subset" } else { "host" };
        let name_of = if is_by_subset { subset_of } else { service_of };
        let at = self.path().index(index).at("route");
        let destinations = self.routes[index]["route"].items();
        for (side, name) in [("stable", sides.stable), ("canary", sides.canary)] {
            if !destinations.iter().any(|destination| name_of(destination) == name) {
                let message = format!(
                    "{at} does not lead to `{name}`, the {side} side of {}",
                    self.routing.rollout
                );
                let help = format!(
                    "add a destination with `{key}: {name}`, or choose other routes in the Rollout's `{}`",
                    self.list
                );
                return Err(self.service.finding(code::CANARY_INVALID, at, message).help(help));
            }
        }
        Ok(())
    }
}
