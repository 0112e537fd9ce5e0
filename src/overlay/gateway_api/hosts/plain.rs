//! The matches of a host whose paths are taken as they are written.

use super::prefixes::{self, Slot};
use super::servers::{self, Location};
use crate::controllers::nginx::locations::PlainHost;
use crate::controllers::nginx::pattern;
use crate::model::{code, is_placeholder};
use crate::overlay::gateway_api::remarks::Remarks;

pub fn slots<'a>(locations: &'a [Location], is_nginx: bool, remarks: &mut Remarks) -> Vec<Slot<'a>> {
    locations.iter().for_each(|location| check(location, is_nginx, remarks));
    if remarks.blocks() {
        return Vec::new();
    }
    let host = PlainHost::new(locations, is_nginx, |first, second| {
        if first.upstream != second.upstream || first.source.ingress.id != second.source.ingress.id {
            servers::contest(first, second, remarks);
        }
    });
    prefixes::slots(locations.iter().map(|location| &location.text), |path| host.serve(path)).unwrap_or_default()
}

fn check(location: &Location, is_nginx: bool, remarks: &mut Remarks) {
    let (text, ingress) = (&location.text, &location.source.ingress);
    let looks_like_pattern = is_nginx && text.contains(['*', '(', '[', '|']);
    let regex_help = "without use-regex, nginx takes it letter by letter; add that annotation, or write a plain path";
    if is_placeholder(text) && !looks_like_pattern {
        let problem = location
            .problem(format!("the path {text} is a placeholder"))
            .help("run lbfix after the step that fills it in");
        remarks.block("a placeholder", ingress, problem);
    } else if !pattern::is_valid_path(text) {
        let problem = location.problem(format!("no route can match the path {text} as it is written"));
        remarks.block(
            "a path that no route takes",
            ingress,
            problem.help(if looks_like_pattern {
                regex_help
            } else {
                "write a plain path"
            }),
        );
    } else if looks_like_pattern {
        let problem = location.problem(format!(
            "{text} looks like a pattern, but the route takes it letter by letter"
        ));
        remarks.differ(code::ROUTE_PATH_DIFFERS, ingress, problem.help(regex_help));
    }
}
