//! One of Traefik's kinds in the API group that the Traefik of the input does not read.

use crate::controllers::controller::Controller;
use crate::model::{Finding, Object, code};
use crate::traffic::facts::facts;
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, object: &Object) -> Option<Finding> {
    let group = facts()
        .traefik_groups
        .iter()
        .find(|group| group.name == object.group())?;
    let traefiks = || graph.traefiks_for(object);
    let ignores_it = |one: &Controller| one.version.is_some_and(|version| !group.read_by.contains(version));
    let traefik = traefiks().next().filter(|_| traefiks().all(ignores_it))?;
    let message = format!(
        "{} does not read the group {}, so it ignores this, and the requests that need it get 404",
        traefik.title(),
        group.name
    );
    Some(
        object
            .finding(code::TRAFFIC_API_VERSION, "apiVersion", message)
            .help(&group.help),
    )
}
