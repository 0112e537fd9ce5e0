//! The matches of a host whose paths are taken as they are written.

use super::prefixes::{self, PathChoice, is_of_a_path};
use crate::controllers::nginx::pattern;
use crate::model::{Problem, is_placeholder};
use crate::overlay::gateway_api::host_plan::at_path;
use crate::overlay::gateway_api::remarks::Remarks;
use crate::routing::{OrderedRules, Rule, kind};

pub fn choose<'t>(rules: &'t OrderedRules, is_nginx: bool, remarks: &mut Remarks) -> Vec<PathChoice<'t>> {
    rules.iter().for_each(|rule| check(rule, is_nginx, remarks));
    let starts = rules
        .iter()
        .filter(|rule| is_of_a_path(rule))
        .map(|rule| rule.path.start());
    prefixes::choose(rules, starts).unwrap_or_else(|| {
        if let Some((policy, _)) = rules.iter().find_map(prefixes::rewrite_of) {
            let problem =
                Problem::new("its redirect takes the path apart in a way that no route's can").at(&policy.origin.field);
            remarks.block(
                &policy.name,
                &policy.origin.object,
                problem.help("keep the path whole, or give a fixed one"),
            );
        }
        Vec::new()
    })
}

fn check(rule: &Rule, is_nginx: bool, remarks: &mut Remarks) {
    let Some(text) = rule.listed_path() else { return };
    let ingress = &rule.origin.object;
    let looks_like_pattern = is_nginx && text.contains(['*', '(', '[', '|']);
    let regex_help = "without use-regex, nginx takes it letter by letter; add that annotation, or write a plain path";
    if is_placeholder(text) && !looks_like_pattern {
        let problem = at_path(rule, format!("the path {text} is a placeholder"))
            .help("run lbfix after the step that fills it in");
        remarks.block("a placeholder", ingress, problem);
    } else if !pattern::is_valid_path(text) {
        let problem = at_path(rule, format!("no route can match the path {text} as it is written"));
        let help = if looks_like_pattern {
            regex_help
        } else {
            "write a plain path"
        };
        remarks.block("a path that no route takes", ingress, problem.help(help));
    } else if looks_like_pattern {
        let problem = at_path(
            rule,
            format!("{text} looks like a pattern, but the route takes it letter by letter"),
        );
        remarks.differ(kind::PATH_READING, ingress, problem.help(regex_help));
    }
}
