//! The paths at the edges of one rule.

use super::examples;
use crate::routing::{Effect, PathMatch, Rule, RuleSource, VirtualHost};

/// Each rule is paired with a rule of this many other sets of guards, and on a regex host with this many other paths.
const MOST_PAIRS: usize = 8;
/// One proxy decodes these before it matches or rewrites, and another does not. The last stands for all beyond ASCII.
const ESCAPED: &[u8] = b" :@!$&'()*+,;=?#[]\"<>\\^`{|}\t\r\n\0\xC3";

/// What a request is there to try.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// A path as its rule has it, with or without a closing slash, or one below.
    Plain,
    LetterCase,
    /// `/ab` beside `/a`.
    OpenEnd,
    /// `/a_b` beside `/a.b`.
    RegexDot,
    /// A path that two rules may both take.
    Overlap,
    /// `//`, `..`, or an escape.
    Spelling,
    EncodedSlash,
    /// The host's name with a dot at its end.
    ClosingDot,
    /// Plain HTTP from a balancer that has ended TLS.
    ForwardedScheme,
}

pub fn is_grpc(rule: &Rule) -> bool {
    rule.effects().any(|effect| *effect == Effect::Grpc)
}

pub fn below(path: &str, rest: &str) -> String {
    format!("{}/{rest}", path.trim_end_matches('/'))
}

/// A gRPC call has a service and a method, and nothing else.
pub fn plain_path(rule: &Rule, example: &str) -> String {
    match example.split('/').filter(|segment| !segment.is_empty()).count() {
        0 if is_grpc(rule) => "/any.Service/Method".to_owned(),
        1 if is_grpc(rule) => below(example, "Method"),
        _ => example.to_owned(),
    }
}

/// The rules whose paths a request to any other may be bent towards, each with an example.
pub fn partners<'t>(host: &'t VirtualHost) -> Vec<(&'t Rule, String)> {
    let mut guarded: Vec<&Rule> = Vec::new();
    for rule in host.rules.iter().filter(|rule| rule.guards().next().is_some()) {
        if guarded.len() < MOST_PAIRS
            && !guarded
                .iter()
                .any(|known| known.has_guards_of(rule) && rule.has_guards_of(known))
        {
            guarded.push(rule);
        }
    }
    let is_wide_regex = |rule: &&Rule| matches!(&rule.path, PathMatch::Regex(regex) if regex.start().len() <= 1 && regex.as_listed() != "/");
    let is_of_a_snippet = |rule: &&Rule| rule.source == RuleSource::Snippet;
    let wide = host
        .rules
        .iter()
        .filter(|rule| !is_of_a_snippet(rule))
        .filter(is_wide_regex)
        .take(MOST_PAIRS);
    let wide = wide.chain(host.rules.iter().filter(is_of_a_snippet));
    let with_example = |rule: &'t Rule| {
        (
            rule,
            plain_path(rule, &examples::of_path(&rule.path).pop().unwrap_or_default()),
        )
    };
    guarded.into_iter().chain(wide).map(with_example).collect()
}

pub fn paths_near(rule: &Rule, examples: &[String], partners: &[(&Rule, String)]) -> Vec<(String, Edge)> {
    let others = partners.iter().filter(|(other, _)| !std::ptr::eq(*other, rule));
    if is_grpc(rule) {
        let call = plain_path(rule, &examples[0]);
        // A method's name may be the start of another's.
        return vec![(call.clone(), Edge::Plain), (format!("{call}x"), Edge::OpenEnd)];
    }
    let mut paths = Vec::new();
    // `/a(.*)` has `/ax` among its examples.
    let open_end = format!("{}x", examples[0].trim_end_matches('/'));
    let edge_of = |path: &str| {
        if path.starts_with(&open_end) {
            Edge::OpenEnd
        } else {
            Edge::Plain
        }
    };
    for example in examples {
        let stem = example.trim_end_matches('/');
        let near = [
            example.clone(),
            stem.to_owned(),
            below(stem, ""),
            below(stem, "x"),
            below(stem, "x/"),
        ];
        paths.extend(
            near.into_iter()
                .filter(|path| !path.is_empty())
                .map(|path| (path.clone(), edge_of(&path))),
        );
    }
    let example = &examples[0];
    let stem = example.trim_end_matches('/');
    paths.push((format!("{example}?q=1"), Edge::Plain));
    let is_regex = matches!(rule.path, PathMatch::Regex(_));
    if !stem.is_empty() {
        for example in [example, &examples[examples.len() - 1], &below(stem, "x")] {
            let swapped = example.chars().map(|c| {
                if c.is_ascii_uppercase() {
                    c.to_ascii_lowercase()
                } else {
                    c.to_ascii_uppercase()
                }
            });
            paths.push((swapped.collect(), Edge::LetterCase));
        }
        paths.push((format!("{stem}x"), Edge::OpenEnd));
        paths.push((format!("/{example}"), Edge::Spelling));
        paths.push((format!("{stem}%2Fx"), Edge::EncodedSlash));
        paths.push((below(stem, "..%2Fx"), Edge::EncodedSlash));
    }
    if rule.guards().next().is_some() {
        paths.extend(
            examples::of_each_choice(&rule.path)
                .into_iter()
                .map(|path| (path, Edge::Plain)),
        );
    }
    if is_regex {
        // A prefix for `/a/(.+)` takes `/a` and `/a/` too.
        let start = rule.path.start().trim_end_matches('/');
        paths.extend(
            [start.to_owned(), below(start, "")]
                .into_iter()
                .filter(|path| path.starts_with('/'))
                .map(|path| (path, Edge::Plain)),
        );
        paths.extend(
            examples
                .iter()
                .map(|example| (example.replace('.', "_"), Edge::RegexDot)),
        );
        let with_line_feeds =
            |example| ["%0A", "%0a"].map(|line_feed| (format!("{example}{line_feed}"), Edge::Spelling));
        paths.extend(examples.iter().flat_map(with_line_feeds));
    }
    for (path, byte) in examples::where_an_escape_matters(&rule.path, ESCAPED) {
        // A space has no other spelling.
        let edge = if byte == b' ' { Edge::Plain } else { Edge::Spelling };
        paths.push((path.replace(char::from(byte), &format!("%{byte:02X}")), edge));
    }
    paths.push((below(stem, "x//y"), Edge::Spelling));
    paths.push((format!("/x/..{example}"), Edge::Spelling));
    paths.push((below(stem, "x%2Fy"), Edge::EncodedSlash));
    paths.push((
        format!("/x/..%2F{}", example.trim_start_matches('/')),
        Edge::EncodedSlash,
    ));

    let depth = stem.matches('/').count() + 1;
    for (other, theirs) in others {
        let theirs = theirs.trim_start_matches('/');
        paths.push((
            below(stem, &format!("x/{}{theirs}", "..%2F".repeat(depth))),
            Edge::EncodedSlash,
        ));
        if (is_regex || other.source == RuleSource::Snippet) && matches!(other.path, PathMatch::Regex(_)) {
            paths.push((below(stem, theirs), Edge::Overlap));
        }
    }
    paths
}
