//! The directives by which nginx answers a request itself, and those that say which requests.

use crate::controllers::nginx::annotations::has_variable;
use crate::controllers::nginx::pattern;
use crate::controllers::nginx::syntax::{Directive, LineFault};
use crate::model::is_placeholder;
use crate::routing::kind::{self, RouteKind};
use crate::routing::read::ingress::nginx::redirect::{rewrite_notes, to_url, whole_path};
use crate::routing::read::ingress::nginx::rewrite::is_url;
use crate::routing::{Effect, FixedAnswer, METHODS, PathMatch, Pattern, Redirect, Requests, Rewrite, TextMatch};

/// The expressions that take every path.
const ANY_PATH: [&str; 11] = [
    "^", "^/", ".*", "^.*$", "(.*)", "^(.*)", "^(.*)$", "/(.*)", "^/(.*)", "^/(.*)$", "^/?(.*)",
];

/// An answer, and the requests that get it.
pub struct SnippetAnswer {
    pub host: Option<HostTest>,
    pub path: Option<PathMatch>,
    pub effect: Effect,
    /// How it differs from what nginx does. The text goes on after the snippet's name.
    pub notes: Vec<(RouteKind, &'static str)>,
}

pub struct HostTest {
    wanted: TextMatch,
    is_negated: bool,
}

impl HostTest {
    /// None if the name stands for many, or a later step fills it in.
    pub fn takes(&self, name: &str) -> Option<bool> {
        let is_equal = self.wanted.takes(name);
        let has_placeholder =
            is_placeholder(name) || matches!(&self.wanted, TextMatch::Exact(text) if is_placeholder(text));
        let is_open = name.is_empty() || name.starts_with('*') || (has_placeholder && !is_equal);
        (!is_open).then_some(is_equal != self.is_negated)
    }
}

/// Whether it is a redirect that takes the path apart.
pub fn has_captures(effect: &Effect) -> bool {
    matches!(effect, Effect::Redirect(Redirect { path: Some(rewrite @ Rewrite::Captures { .. }), .. }) if *rewrite != whole_path())
}

fn for_all(effect: Effect) -> SnippetAnswer {
    SnippetAnswer {
        host: None,
        path: None,
        effect,
        notes: Vec::new(),
    }
}

/// A `return` or a `rewrite`.
pub fn plain(directive: &Directive) -> Result<SnippetAnswer, LineFault> {
    let redirect = |status, url| redirect_to(directive, status, url, None).map(for_all);
    let fixed = |status: u16, body: Option<&str>| match status {
        _ if body.is_some_and(has_variable) => Err(directive.fault("has a variable in its text")),
        444 => Ok(SnippetAnswer {
            notes: vec![(
                kind::REFUSAL_STATUS,
                "closed the connection of a request that it refused, which now gets 403",
            )],
            ..for_all(Effect::Fixed(FixedAnswer::new(Requests::All, 403)))
        }),
        200..=299 | 400..=599 => Ok(for_all(Effect::Fixed(FixedAnswer {
            body: body.filter(|body| !body.is_empty()).map(str::to_owned),
            content_type: body.filter(|body| !body.is_empty()).map(|_| "text/html".to_owned()),
            ..FixedAnswer::new(Requests::All, status)
        }))),
        _ => Err(directive.fault("has a status that no route gives")),
    };
    let words = directive.words();
    match (
        directive.name.as_str(),
        words.first().and_then(|status| status.parse().ok()),
        &words[..],
    ) {
        ("return", Some(status @ (301..=303 | 307 | 308)), [_, url]) => redirect(status, url),
        ("return", Some(status), [_]) => fixed(status, None),
        ("return", Some(status), [_, body]) => fixed(status, Some(body)),
        ("return", None, [url]) if is_url(url) => redirect(302, url),
        ("rewrite", _, [regex, url, "permanent"]) => rewrite(directive, regex, url, 301),
        ("rewrite", _, [regex, url, "redirect"]) => rewrite(directive, regex, url, 302),
        ("rewrite", _, [regex, url] | [regex, url, "last" | "break"]) if is_url(url) => {
            rewrite(directive, regex, url, 302)
        }
        ("rewrite", ..) => Err(directive.fault("rewrites the path, and lbfix carries only one that redirects")),
        _ => Err(directive.fault("is nothing that lbfix carries")),
    }
}

/// `rewritten` is the expression of a `rewrite`, which also keeps the request's query.
fn redirect_to(
    directive: &Directive,
    status: u16,
    url: &str,
    rewritten: Option<&Pattern>,
) -> Result<Effect, LineFault> {
    let to = to_url(status, url, rewritten);
    let path = match &to.path {
        Some(Rewrite::Full(path)) => Some(path),
        _ => None,
    };
    let is_open = [to.scheme.as_ref(), to.hostname.as_ref(), path, to.query.as_ref()]
        .into_iter()
        .flatten()
        .any(|part| has_variable(part));
    match is_open {
        true => Err(directive.fault("has a variable that no route's redirect can fill in")),
        false => Ok(Effect::Redirect(to)),
    }
}

fn rewrite(directive: &Directive, regex: &str, url: &str, status: u16) -> Result<SnippetAnswer, LineFault> {
    let is_for_all = ANY_PATH.contains(&regex);
    let path = (!is_for_all).then(|| regex_path(directive, regex, false)).transpose()?;
    let mut effect = redirect_to(directive, status, url, Some(&Pattern::of_pcre(regex)))?;
    if let Effect::Redirect(Redirect {
        path: Some(rewrite), ..
    }) = &mut effect
        && is_for_all
        && ["/", "/a/b.c"].iter().all(|path| rewrite.apply(path) == *path)
    {
        *rewrite = whole_path();
    }
    if !is_for_all && has_captures(&effect) {
        return Err(directive.fault("redirects with captures, which no route's redirect can"));
    }
    Ok(SnippetAnswer {
        path,
        notes: rewrite_notes(url),
        ..for_all(effect)
    })
}

/// One that is anchored at the start, as every proxy needs it.
fn regex_path(directive: &Directive, regex: &str, ignores_case: bool) -> Result<PathMatch, LineFault> {
    if !pattern::is_portable(regex) {
        return Err(directive.fault("has an expression that needs PCRE"));
    }
    let flag = if ignores_case { "(?i)" } else { "" };
    let text = match regex {
        "/" => "^/".to_owned(),
        _ if pattern::has_bare_alternatives(regex) => format!("{flag}^(?s:/.*)?(?:{regex})"),
        _ if regex.starts_with('^') => format!("{flag}{regex}"),
        _ if regex.starts_with('/') => format!("{flag}^(?s:/.*)?{regex}"),
        _ => format!("{flag}^(?s:/.*)?(?:{regex})"),
    };
    Ok(PathMatch::Regex(Pattern::of_pcre(&text)))
}

/// Also returns whether it is written with `^~`.
pub fn location_path(directive: &Directive) -> Result<(PathMatch, bool), LineFault> {
    let words = directive.words();
    // The modifier may touch the path.
    let (modifier, text) = match words[..] {
        [modifier, text] => (modifier, text),
        [text] => ["=", "~*", "~"]
            .into_iter()
            .find_map(|modifier| Some((modifier, text.strip_prefix(modifier)?)))
            .unwrap_or(("", text)),
        _ => ("?", ""),
    };
    match modifier {
        "~" | "~*" => Ok((regex_path(directive, text, modifier == "~*")?, false)),
        _ if !pattern::is_valid_path(text) || text.contains('$') => {
            Err(directive.fault("has a path that no route can match"))
        }
        "=" => Ok((PathMatch::Exact(text.to_owned()), false)),
        "" | "^~" => Ok((PathMatch::StartsWith(text.to_owned()), modifier == "^~")),
        _ => Err(directive.fault("has a path that no route can match")),
    }
}

/// `limit_except GET { deny all; }`
pub fn limit_except(directive: &Directive) -> Result<SnippetAnswer, LineFault> {
    let mut methods: Vec<String> = directive.arguments.iter().map(|method| method.to_uppercase()).collect();
    if methods.iter().any(|method| method == "GET") && !methods.iter().any(|method| method == "HEAD") {
        methods.push("HEAD".to_owned());
    }
    match directive.block.as_deref() {
        Some([inner]) if inner.name == "deny" && inner.arguments == ["all"] => {
            let to = Requests::WithOtherMethod(known_methods(directive, methods)?);
            Ok(for_all(Effect::Fixed(FixedAnswer::new(to, 403))))
        }
        _ => Err(directive.fault("does more than `deny all`")),
    }
}

fn known_methods(directive: &Directive, mut methods: Vec<String>) -> Result<Vec<String>, LineFault> {
    methods.sort();
    methods.dedup();
    match !methods.is_empty() && methods.iter().all(|method| METHODS.contains(&method.as_str())) {
        true => Ok(methods),
        false => Err(directive.fault("has a method that no route can match")),
    }
}

/// An `if` with one answer in it.
pub fn conditional(directive: &Directive) -> Result<SnippetAnswer, LineFault> {
    let mut answer = match directive.block.as_deref() {
        Some([inner]) => plain(inner)?,
        _ => return Err(directive.fault("does more than one `return` or `rewrite`")),
    };
    let mut words = directive.words();
    if let [first, .., last] = &mut words[..] {
        (*first, *last) = (
            first.strip_prefix('(').unwrap_or("?"),
            last.strip_suffix(')').unwrap_or("?"),
        );
    }
    words.retain(|word| !word.is_empty());
    let unknown = || directive.fault("has a condition that lbfix does not carry");
    let [variable, operator, text] = words[..] else {
        return Err(unknown());
    };
    let (is_negated, operator) = operator
        .strip_prefix('!')
        .map_or((false, operator), |operator| (true, operator));
    let regex = || Pattern::of_pcre(&format!("{}{text}", if operator == "~*" { "(?i)" } else { "" }));
    let wanted = match operator {
        "=" if !has_variable(text) => TextMatch::Exact(text.to_owned()),
        "~" | "~*" if pattern::is_portable(text) && !has_captures(&answer.effect) => TextMatch::Regex(regex()),
        _ => return Err(unknown()),
    };
    match (variable, &mut answer.effect) {
        // `$http_host` has a port and any letter case, and so decides no guard as the host's name would.
        ("$host", _) | ("$http_host", Effect::Redirect(_)) => answer.host = Some(HostTest { wanted, is_negated }),
        ("$request_method", Effect::Fixed(fixed)) => {
            // `PATCH` is in PROPPATCH too.
            let is_whole = operator == "="
                || (text.starts_with('^') && text.ends_with('$') && !pattern::has_bare_alternatives(text));
            if !is_whole && !is_negated {
                return Err(directive.fault("also takes methods that only contain these; write it as `^(PUT|PATCH)$`"));
            }
            let methods = known_methods(directive, methods_of(operator, text).ok_or_else(unknown)?)?;
            fixed.to = if is_negated {
                Requests::WithOtherMethod(methods)
            } else {
                Requests::WithMethod(methods)
            };
        }
        ("$uri" | "$request_uri", effect) if !is_negated && answer.path.is_none() && !has_captures(effect) => {
            // `$request_uri` has the query too, so only a plain start says the same of the path.
            let is_of_path = variable == "$uri" || (operator != "=" && text.starts_with("^/") && is_plain_start(text));
            answer.path = Some(match operator {
                _ if !is_of_path => return Err(directive.fault("looks at the query too; use $uri")),
                "=" if pattern::is_valid_path(text) => PathMatch::Exact(text.to_owned()),
                "=" => return Err(unknown()),
                _ => regex_path(directive, text, operator == "~*")?,
            });
        }
        _ => return Err(unknown()),
    }
    Ok(answer)
}

/// Whether it takes a start of the path, and whatever follows that.
fn is_plain_start(regex: &str) -> bool {
    let body = regex[1..]
        .trim_end_matches("(.*)")
        .trim_end_matches(".*")
        .replace(r"\.", "");
    !pattern::has_bare_alternatives(regex) && body.chars().all(|c| c.is_ascii_alphanumeric() || "/_-(|)".contains(c))
}

/// For `GET` and `^(GET|HEAD)$`. nginx takes only methods in capitals.
fn methods_of(operator: &str, text: &str) -> Option<Vec<String>> {
    if operator == "=" {
        return Some(vec![text.to_owned()]);
    }
    let body = text.trim_start_matches('^').trim_end_matches('$');
    let list = body
        .strip_prefix("(?:")
        .or(body.strip_prefix('('))
        .map_or(Some(body), |rest| rest.strip_suffix(')'))?;
    let spelt = |method: &str| {
        if operator == "~*" {
            method.to_uppercase()
        } else {
            method.to_owned()
        }
    };
    Some(list.split('|').map(spelt).collect())
}
