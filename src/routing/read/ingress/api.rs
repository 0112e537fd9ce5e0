//! A host's rules as the Ingress API has them: the longest path wins, and Exact over Prefix. ingress-gce does the same,
//! but for its own reading of ImplementationSpecific. To Cilium such a path is an expression for the whole path, which it
//! tries before any prefix (operator/pkg/model/ingestion/ingress.go). F5's prefixes go letter by letter, as nginx's do.

use std::collections::HashMap;

use super::servers::{self, Server, ServerPath};
use super::source::IngressProxy;
use crate::controllers::vendor::Vendor;
use crate::routing::caveat::Caveats;
use crate::routing::{PathMatch, Pattern, Rule, RuleSource, kind};

const HELP: &str = "give it the pathType Prefix or Exact";

pub fn rules(proxy: &IngressProxy, server: &Server, caveats: &mut Caveats) -> Vec<Rule> {
    contest_equal_prefixes(server, caveats);
    let mut rule = |path: &ServerPath| {
        let text = path.text.clone();
        let matched = match text.strip_suffix('*').filter(|stem| stem.ends_with('/')) {
            _ if path.is_exact => PathMatch::Exact(text),
            _ if proxy.vendor == Vendor::F5 && proxy.is_certain && !doubt_pattern(path, caveats) => {
                PathMatch::StartsWith(text)
            }
            _ if !is_implementation_specific(path) => PathMatch::Prefix(text),
            _ if proxy.vendor == Vendor::Cilium => match doubt_pattern(path, caveats) {
                true => PathMatch::Regex(Pattern::whole(&text)),
                false => PathMatch::Exact(text),
            },
            Some(stem) if proxy.vendor == Vendor::Gce => PathMatch::StartsWith(stem.to_owned()),
            None if proxy.vendor == Vendor::Gce => PathMatch::Exact(text),
            _ => {
                if !doubt_pattern(path, caveats) && text != "/" {
                    let message =
                        format!("the ImplementationSpecific path {text} is taken for a prefix of whole segments");
                    caveats.note(
                        kind::PATH_READING,
                        &path.source.ingress,
                        path.problem(message).help(HELP),
                    );
                }
                PathMatch::Prefix(text)
            }
        };
        let length = match &matched {
            PathMatch::Exact(_) if proxy.vendor == Vendor::Cilium => i64::MAX,
            PathMatch::Regex(regex) => i64::from(u32::MAX) + regex.text().len() as i64,
            _ => matched.start().trim_end_matches('/').len() as i64,
        };
        let rank = [
            path.listed.is_some().into(),
            length,
            matches!(matched, PathMatch::Exact(_)).into(),
            0,
        ];
        if path.is_catch_all {
            last_resort(path)
        } else {
            Rule {
                rank,
                ..path.rule(matched)
            }
        }
    };
    server.paths.iter().map(&mut rule).collect()
}

/// The rule of a default backend that any host falls to.
pub fn last_resort(path: &ServerPath) -> Rule {
    Rule {
        rank: [i64::MIN; 4],
        source: RuleSource::LastResort,
        ..path.rule(PathMatch::any())
    }
}

fn is_implementation_specific(path: &ServerPath) -> bool {
    path.entry()
        .is_some_and(|entry| !entry.is_literal() && !entry.url_path().text().is_empty())
}

/// Returns whether the path looks like a pattern of the controller's own.
pub fn doubt_pattern(path: &ServerPath, caveats: &mut Caveats) -> bool {
    let is_pattern = is_implementation_specific(path) && path.text.contains(['*', '(', '[', '{', '$', '+']);
    if is_pattern {
        let message = format!("only its controller knows what the pattern {} means", path.text);
        caveats.doubt(
            "ImplementationSpecific",
            &path.source.ingress,
            path.problem(message).help(HELP),
        );
    }
    is_pattern
}

/// The prefixes `/a` and `/a/` take the same requests, and the first wins.
pub fn contest_equal_prefixes(server: &Server, caveats: &mut Caveats) {
    let mut by_stem = HashMap::<&str, &ServerPath>::new();
    for path in server.paths.iter().filter(|path| !path.is_exact) {
        let first = *by_stem.entry(path.text.trim_end_matches('/')).or_insert(path);
        if first.upstream != path.upstream || first.source.ingress.id != path.source.ingress.id {
            servers::contest(first, path, caveats);
        }
    }
}
