//! What a rule asks of a request's host, path and headers.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use ipnet::IpNet;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Serialize, Serializer};

use crate::controllers::nginx::pattern;
use crate::k8s::hostnames::wildcard_covers;
use crate::model::is_placeholder;

/// Compiled expressions are shared, as most paths end alike. Past this many the store is emptied.
const MOST_SHARED: usize = 1024;

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HostName {
    /// Every name that no other host has.
    Any,
    Exact(String),
    /// `*.example.com`, for one label.
    OneLabel(String),
    /// The same, for any number of labels.
    AnyDepth(String),
}

/// How a host's name takes a request's, the closest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostFit {
    Any,
    /// nginx tries these after its own wildcards, as it makes regular expressions of them.
    OneLabel,
    /// With the length of the wildcard.
    AnyDepth(usize),
    Exact,
}

impl HostName {
    pub fn of_one_label(text: &str) -> Self {
        match Self::of_any_depth(text) {
            Self::AnyDepth(wildcard) => Self::OneLabel(wildcard),
            other => other,
        }
    }

    pub fn of_any_depth(text: &str) -> Self {
        match text {
            "" | "*" => Self::Any,
            _ if text.starts_with('*') => Self::AnyDepth(text.to_owned()),
            _ => Self::Exact(text.to_owned()),
        }
    }

    /// Empty for any host.
    pub fn text(&self) -> &str {
        match self {
            Self::Any => "",
            Self::Exact(text) | Self::OneLabel(text) | Self::AnyDepth(text) => text,
        }
    }

    pub fn fit(&self, name: &str) -> Option<HostFit> {
        match self {
            Self::Any => Some(HostFit::Any),
            Self::Exact(own) => (own.eq_ignore_ascii_case(name) || could_become(own, name)).then_some(HostFit::Exact),
            Self::OneLabel(own) => {
                let has_as_many = own.matches('.').count() == name.matches('.').count();
                (has_as_many && wildcard_covers(own, name)).then_some(HostFit::OneLabel)
            }
            Self::AnyDepth(own) => wildcard_covers(own, name).then_some(HostFit::AnyDepth(own.len())),
        }
    }
}

/// Whether a host such as `shop.${DOMAIN}` can become this name.
fn could_become(host: &str, name: &str) -> bool {
    let start = host.split(['$', '{', '<']).next().unwrap_or_default();
    let end = host
        .rsplit(['}', ')', '>'])
        .next()
        .filter(|end| !is_placeholder(end))
        .unwrap_or_default();
    !start.is_empty() && name.starts_with(start) && name.ends_with(end) && is_placeholder(host)
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum PathMatch {
    Exact(String),
    /// By whole segments: `/a` and `/a/` both take `/a` and `/a/x`, and not `/ab`.
    Prefix(String),
    /// Letter by letter.
    StartsWith(String),
    Regex(Pattern),
}

impl PathMatch {
    pub fn any() -> Self {
        Self::Prefix("/".to_owned())
    }

    /// None if that takes an engine which lbfix lacks.
    pub fn takes(&self, path: &str) -> Option<bool> {
        Some(match self {
            Self::Exact(text) => path == text,
            Self::Prefix(text) => path
                .strip_prefix(text.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            Self::StartsWith(text) => path.starts_with(text),
            Self::Regex(pattern) => pattern.is_match(path)?,
        })
    }

    pub fn ignores_case(&self) -> bool {
        matches!(self, Self::Regex(pattern) if pattern.text().contains("(?i"))
    }

    /// The text that every path which it takes starts with, but for letter case.
    pub fn start(&self) -> &str {
        match self {
            Self::Exact(text) | Self::StartsWith(text) => text,
            Self::Prefix(text) => text.trim_end_matches('/'),
            Self::Regex(pattern) => pattern.start(),
        }
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum TextMatch {
    Exact(String),
    StartsWith(String),
    Regex(Pattern),
}

impl TextMatch {
    pub fn takes(&self, text: &str) -> bool {
        match self {
            Self::Exact(wanted) => text == wanted,
            Self::StartsWith(wanted) => text.starts_with(wanted),
            Self::Regex(pattern) => pattern.is_match(text) == Some(true),
        }
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Condition {
    Scheme(TextMatch),
    Method(TextMatch),
    Host(TextMatch),
    /// A second demand on the path.
    Path(PathMatch),
    Header(String, TextMatch),
    Cookie(String, String),
    Query(String, TextMatch),
    /// The peer's address is among these.
    Client(Vec<IpNet>),
    Not(Box<Condition>),
}

impl Condition {
    /// The addresses that it asks for, or rules out.
    pub fn client_ranges(&self) -> Option<&[IpNet]> {
        match self {
            Self::Client(ranges) => Some(ranges),
            Self::Not(inner) => inner.client_ranges(),
            _ => None,
        }
    }

    pub fn over(is_https: bool) -> Self {
        Self::Scheme(TextMatch::Exact(if is_https { "https" } else { "http" }.to_owned()))
    }
}

/// A regular expression, compiled when it is first needed.
#[derive(Clone)]
pub struct Pattern(Arc<PatternParts>);

struct PatternParts {
    /// With its flags and anchors, as in `(?i)^/a/(.*)`.
    text: String,
    is_pcre: bool,
    ignores_case: bool,
    /// The plain text at its start, which needs no engine, and the expression for what follows that.
    literal: String,
    rest: String,
    compiled: OnceLock<Option<Arc<Regex>>>,
}

impl Pattern {
    /// In RE2's syntax. It may match anywhere in a text, unless it has anchors of its own.
    pub fn new(text: &str) -> Self {
        Self::parse(text, false)
    }

    /// The same for one that must take the whole text.
    pub fn whole(text: &str) -> Self {
        let (flags, body) = text.strip_prefix("(?i)").map_or(("", text), |body| ("(?i)", body));
        let body = body.strip_prefix('^').unwrap_or(body);
        if pattern::has_bare_alternatives(body) {
            Self::new(&format!("{flags}^(?:{body})$"))
        } else {
            Self::new(&format!("{flags}^{body}$"))
        }
    }

    /// As nginx reads `location ~* "^TEXT"`.
    pub fn of_location(text: &str) -> Self {
        Self::parse(&format!("(?i)^{text}"), true)
    }

    /// In nginx's dialect. It may match anywhere in a text, unless it has anchors of its own.
    pub fn of_pcre(text: &str) -> Self {
        Self::parse(text, true)
    }

    fn parse(text: &str, is_pcre: bool) -> Self {
        let (flags, body) = text.strip_prefix("(?i)").map_or(("", text), |body| ("(?i)", body));
        let looks_back = |body: &str| [r"\b", r"\B", r"\A"].iter().any(|mark| body.contains(mark));
        let anchored = body
            .strip_prefix('^')
            .filter(|body| !pattern::has_bare_alternatives(body) && !looks_back(body));
        let (literal, rest) = match anchored {
            Some(body) => {
                let (literal, rest) = body.split_at(pattern::literal_start(body).len());
                // In `/a^b` the anchor must not move to the start.
                if rest.replace("[^", "").contains('^') {
                    ("", format!("^{body}"))
                } else {
                    (literal, format!("^{rest}"))
                }
            }
            None => ("", body.to_owned()),
        };
        Self(Arc::new(PatternParts {
            text: text.to_owned(),
            is_pcre,
            ignores_case: !flags.is_empty(),
            literal: literal.to_owned(),
            rest: format!("{flags}{rest}"),
            compiled: OnceLock::new(),
        }))
    }

    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The text of a location, without the flag and the anchor that nginx adds.
    pub fn as_listed(&self) -> &str {
        self.0.text.strip_prefix("(?i)^").unwrap_or(&self.0.text)
    }

    pub fn start(&self) -> &str {
        &self.0.literal
    }

    fn compiled(&self) -> Option<&Regex> {
        let PatternParts {
            is_pcre,
            rest,
            compiled,
            ..
        } = &*self.0;
        let compile = || match is_pcre {
            true if !pattern::is_portable(self.as_listed()) => None,
            true => shared(&pattern::with_closing_line_feed(rest, pattern::LINE_FEED)),
            false => shared(rest),
        };
        compiled.get_or_init(compile).as_deref()
    }

    /// What follows the literal start, if the text has that.
    fn rest_of<'t>(&self, text: &'t str) -> Option<&'t [u8]> {
        let literal = self.0.literal.as_bytes();
        let (start, rest) = text.as_bytes().split_at_checked(literal.len())?;
        (start == literal || (self.0.ignores_case && start.eq_ignore_ascii_case(literal))).then_some(rest)
    }

    /// None if only PCRE can tell. In RE2, one that does not compile takes nothing, in a proxy too.
    pub fn is_match(&self, text: &str) -> Option<bool> {
        let Some(rest) = self.rest_of(text) else {
            return Some(false);
        };
        match self.compiled() {
            Some(regex) => Some(regex.is_match(rest)),
            None => (!self.0.is_pcre).then_some(false),
        }
    }

    /// As Go's `ReplaceAllString`: what does not match stays. None if nothing matches.
    pub fn replace_all(&self, text: &str, target: &str) -> Option<String> {
        let regex = shared(self.text()).filter(|regex| regex.is_match(text.as_bytes()))?;
        Some(String::from_utf8_lossy(&regex.replace_all(text.as_bytes(), target.as_bytes())).into_owned())
    }

    /// The target with each `$1` filled in, if the text matches.
    pub fn expand(&self, text: &str, target: &str) -> Option<String> {
        let captures = self.compiled()?.captures(self.rest_of(text)?)?;
        Some(pattern::expand(target, |group| {
            str::from_utf8(captures.get(group)?.as_bytes()).ok()
        }))
    }
}

fn shared(text: &str) -> Option<Arc<Regex>> {
    static STORE: LazyLock<Mutex<HashMap<String, Option<Arc<Regex>>>>> = LazyLock::new(Mutex::default);
    let store = || STORE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = store().get(text) {
        return known.clone();
    }
    let compiled = RegexBuilder::new(text)
        .unicode(false)
        .size_limit(1 << 20)
        .build()
        .ok()
        .map(Arc::new);
    let mut store = store();
    if store.len() >= MOST_SHARED {
        store.clear();
    }
    store.insert(text.to_owned(), compiled.clone());
    compiled
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text && self.0.is_pcre == other.0.is_pcre
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_as_the_whole_expression_does() {
        let paths = ["/a", "/A/x", "/ab", "/abb/1", "/b", "x/a", "/a.b", "/a_b", ""];
        for text in [
            "(?i)^/a(/|$)(.*)",
            "^/ab*",
            "^/ab?/[^x]",
            "^/a|/b",
            "/a",
            r"^/a\b",
            "^/a.b$",
            "^/a^b",
            "^/ab{2}",
        ] {
            let whole = Regex::new(text).unwrap();
            for path in paths {
                assert_eq!(
                    Pattern::new(text).is_match(path),
                    Some(whole.is_match(path.as_bytes())),
                    "{text} on {path}"
                );
            }
        }
    }

    #[test]
    fn only_pcre_lets_a_line_feed_follow_the_end_and_may_be_beyond_lbfix() {
        assert_eq!(Pattern::of_location("/a$").is_match("/A\n"), Some(true));
        assert_eq!(Pattern::new("(?i)^/a$").is_match("/A\n"), Some(false));
        let odd = Pattern::of_location("/a/(?!b)");
        assert_eq!((odd.is_match("/a/c"), odd.is_match("/c")), (None, Some(false)));
    }
}
