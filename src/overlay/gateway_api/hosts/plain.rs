//! The matches of a host whose paths are taken as they are written.

use std::collections::HashMap;

use super::pattern;
use super::prefixes::{self, Served, Slot};
use super::servers::{self, Location};
use crate::k8s::names;
use crate::model::code;
use crate::overlay::gateway_api::remarks::Remarks;

pub fn slots<'a>(locations: &'a [Location], is_nginx: bool, remarks: &mut Remarks) -> Vec<Slot<'a>> {
    locations.iter().for_each(|location| check(location, is_nginx, remarks));
    if remarks.blocks() {
        return Vec::new();
    }
    let (exacts, others): (Vec<&Location>, Vec<&Location>) = locations.iter().partition(|location| location.is_exact);
    let mut exact: HashMap<&str, &Location> =
        exacts.into_iter().map(|location| (location.text.as_str(), location)).collect();
    let mut below = HashMap::<&str, &Location>::new();
    for location in others {
        let stem = location.text.trim_end_matches('/');
        // nginx makes `/a/` and `= /a` of the prefix /a, but only `/a/` of the prefix /a/.
        exact.entry(if is_nginx { &location.text } else { stem }).or_insert(location);
        let first = *below.entry(stem).or_insert(location);
        if !std::ptr::eq(first, location)
            && (first.upstream != location.upstream || first.source.ingress.id != location.source.ingress.id)
        {
            servers::contest(first, location, remarks);
        }
    }
    let serve = |path: &str| {
        let by = |location: &&'a Location| Served::By(location, path.to_owned());
        let with_slash =
            || exact.get(format!("{path}/").as_str()).filter(|_| is_nginx).map(|location| Served::SlashAdded(location));
        exact
            .get(path)
            .map(by)
            .or_else(with_slash)
            .or_else(|| prefixes::ancestors(path).skip(1).find_map(|above| below.get(above)).map(by))
    };
    prefixes::slots(locations.iter().map(|location| &location.text), serve).unwrap_or_default()
}

fn check(location: &Location, is_nginx: bool, remarks: &mut Remarks) {
    let (text, ingress) = (&location.text, &location.source.ingress);
    let looks_like_pattern = is_nginx && text.contains(['*', '(', '[', '|']);
    let regex_help = "without use-regex, nginx takes it letter by letter; add that annotation, or write a plain path";
    if names::is_placeholder(text) && !looks_like_pattern {
        let problem = location
            .problem(format!("the path {text} is a placeholder"))
            .help("run lbfix after the step that fills it in");
        remarks.block("a placeholder", ingress, problem);
    } else if !pattern::is_valid_path(text) {
        let problem = location.problem(format!("no route can match the path {text} as it is written"));
        remarks.block(
            "a path that no route takes",
            ingress,
            problem.help(if looks_like_pattern { regex_help } else { "write a plain path" }),
        );
    } else if looks_like_pattern {
        let problem = location.problem(format!("{text} looks like a pattern, but the route takes it letter by letter"));
        remarks.differ(code::ROUTE_PATH_DIFFERS, ingress, problem.help(regex_help));
    }
}
