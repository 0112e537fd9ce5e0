//! The `match` of an IngressRoute, in the syntax of Traefik 2 or 3. From pkg/muxer/http and pkg/rules.

use std::sync::LazyLock;

use regex::Regex;

use crate::controllers::nginx::annotations::address_list;
use crate::routing::{Condition, HostName, PathMatch, Pattern, TextMatch};

/// Each `&&` multiplies the ways in which an expression can hold. One with more, or with deeper brackets, is not read.
const MOST_WAYS: usize = 1024;
const MOST_DEPTH: usize = 32;

/// `{name}` or `{name:expression}`, in Traefik 2.
static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{[A-Za-z_]\w*(?::((?:[^{}]|\{[^{}]*\})*))?\}").ok());

#[derive(Clone)]
pub enum Demand {
    Host(HostName),
    Other(Condition),
}

/// A request must meet all the demands of any one item.
type Ways = Vec<Vec<Demand>>;

pub struct Expression {
    pub ways: Ways,
    /// The first matcher that is written in a form which only Traefik 2 takes.
    pub outdated: Option<String>,
}

/// None if it is not understood.
pub fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser {
        rest: text,
        depth: 0,
        outdated: None,
    };
    let ways = parser.either(false).filter(|_| parser.rest.trim().is_empty())?;
    Some(Expression {
        ways,
        outdated: parser.outdated,
    })
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    outdated: Option<String>,
}

fn any(mut first: Ways, second: Ways) -> Option<Ways> {
    first.extend(second);
    (first.len() <= MOST_WAYS).then_some(first)
}

fn all(first: Ways, second: Ways) -> Option<Ways> {
    let with_each = |one: &Vec<Demand>| second.iter().map(|other| [&one[..], other].concat()).collect::<Ways>();
    let is_small = first.len() * second.len() <= MOST_WAYS && first.iter().all(|one| one.len() < MOST_WAYS);
    is_small.then(|| first.iter().flat_map(with_each).collect())
}

/// Each step takes `is_negated`, under which `&&` and `||` change places.
impl<'a> Parser<'a> {
    fn takes(&mut self, mark: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(mark);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn either(&mut self, is_negated: bool) -> Option<Ways> {
        let mut ways = self.both(is_negated)?;
        while self.takes("||") {
            ways = if is_negated { all } else { any }(ways, self.both(is_negated)?)?;
        }
        Some(ways)
    }

    fn both(&mut self, is_negated: bool) -> Option<Ways> {
        let mut ways = self.operand(is_negated)?;
        while self.takes("&&") {
            ways = if is_negated { any } else { all }(ways, self.operand(is_negated)?)?;
        }
        Some(ways)
    }

    fn operand(&mut self, mut is_negated: bool) -> Option<Ways> {
        while self.takes("!") {
            is_negated = !is_negated;
        }
        if self.takes("(") {
            self.depth += 1;
            let ways = (self.depth <= MOST_DEPTH).then(|| self.either(is_negated))?;
            self.depth -= 1;
            return ways.filter(|_| self.takes(")"));
        }
        let (name, rest) = self.rest.split_once('(')?;
        self.rest = rest;
        let mut arguments = vec![self.quoted()?];
        while self.takes(",") && !self.rest.trim_start().starts_with(')') {
            arguments.push(self.quoted()?);
        }
        let ways = self.matcher(name.trim(), &arguments).filter(|_| self.takes(")"))?;
        if !is_negated {
            return Some(ways);
        }
        let mut negated = ways
            .into_iter()
            .map(|way| way.into_iter().map(|one| vec![not(one)]).collect());
        negated.try_fold(vec![Vec::new()], all)
    }

    fn quoted(&mut self) -> Option<&'a str> {
        let quote = ["`", "\""].into_iter().find(|quote| self.takes(quote))?;
        let (text, rest) = self.rest.split_once(quote)?;
        self.rest = rest;
        // Go's escapes are not read.
        (quote == "`" || !text.contains('\\')).then_some(text)
    }

    fn matcher(&mut self, name: &str, arguments: &[&str]) -> Option<Ways> {
        let one = |condition| Some(vec![vec![Demand::Other(condition)]]);
        let exact = |text: &str| TextMatch::Exact(text.to_owned());
        let regex = |text: &str| TextMatch::Regex(Pattern::new(text));
        let lower = name.to_ascii_lowercase();
        let is_of_pairs = matches!(&*lower, "header" | "headerregexp" | "query" | "queryregexp");
        if matches!(&*lower, "headers" | "headersregexp" | "hostheader") || (arguments.len() > 1 && !is_of_pairs) {
            self.outdated.get_or_insert(name.to_owned());
        }
        match (&*lower, arguments) {
            ("header" | "headers", [key, value]) => one(Condition::Header((*key).to_owned(), exact(value))),
            ("headerregexp" | "headersregexp", [key, value]) => one(Condition::Header((*key).to_owned(), regex(value))),
            ("query", pairs) if pairs.iter().all(|pair| pair.contains('=')) => {
                let pairs = pairs.iter().filter_map(|pair| pair.split_once('='));
                let demand = |(key, value): (&str, &str)| Demand::Other(Condition::Query(key.to_owned(), exact(value)));
                Some(vec![pairs.map(demand).collect()])
            }
            ("query", [key, value @ ..]) => one(Condition::Query((*key).to_owned(), exact(&value.concat()))),
            ("queryregexp", [key, value @ ..]) => one(Condition::Query((*key).to_owned(), regex(&value.concat()))),
            ("clientip", ranges) => one(Condition::Client(address_list(&ranges.join(","))?)),
            _ => arguments
                .iter()
                .map(|text| Some(vec![self.demand(name, text)?]))
                .collect(),
        }
    }

    /// That of a matcher with one argument.
    fn demand(&mut self, name: &str, text: &str) -> Option<Demand> {
        let path = |path| Demand::Other(Condition::Path(path));
        let host = |regex: &str| Demand::Other(Condition::Host(TextMatch::Regex(Pattern::new(regex))));
        let mut with_variables = |usual: &str| {
            let regex = with_variables(text, usual)?;
            self.outdated.get_or_insert(name.to_owned());
            Some(regex)
        };
        Some(match &*name.to_ascii_lowercase() {
            "host" | "hostheader" if text.contains('$') => Demand::Host(HostName::Exact(text.to_owned())),
            "host" | "hostheader" => Demand::Host(HostName::of_one_label(&text.to_ascii_lowercase())),
            "hostregexp" => host(&with_variables("[^.]+").map_or(text.to_owned(), |regex| format!("{regex}$"))),
            "path" => path(match with_variables("[^/]+") {
                Some(regex) => PathMatch::Regex(Pattern::new(&format!("{regex}$"))),
                None => PathMatch::Exact(text.to_owned()),
            }),
            "pathprefix" => path(match with_variables("[^/]+") {
                Some(regex) => PathMatch::Regex(Pattern::new(&regex)),
                None => PathMatch::StartsWith(text.to_owned()),
            }),
            "pathregexp" => path(PathMatch::Regex(Pattern::new(text))),
            "method" => Demand::Other(Condition::Method(TextMatch::Exact(text.to_ascii_uppercase()))),
            _ => return None,
        })
    }
}

/// The expression for the start of a text, if it has variables. `usual` is what one without its own takes.
fn with_variables(text: &str, usual: &str) -> Option<String> {
    let (mut regex, mut done) = ("^".to_owned(), 0);
    // `${NAME}` is filled in before Traefik sees it.
    for found in VARIABLE.as_ref().filter(|_| !text.contains("${"))?.captures_iter(text) {
        let whole = found.get(0)?;
        let own = found.get(1).map_or(usual, |own| own.as_str());
        regex += &format!("{}(?:{own})", regex::escape(&text[done..whole.start()]));
        done = whole.end();
    }
    (done > 0).then(|| regex + &regex::escape(&text[done..]))
}

fn not(demand: Demand) -> Demand {
    Demand::Other(Condition::Not(Box::new(demand.into())))
}

impl From<Demand> for Condition {
    fn from(demand: Demand) -> Self {
        match demand {
            Demand::Host(HostName::Exact(name)) => Self::Host(TextMatch::Exact(name)),
            Demand::Host(HostName::Any) => Self::Host(TextMatch::StartsWith(String::new())),
            Demand::Host(wildcard) => {
                let regex = regex::escape(wildcard.text()).replacen(r"\*", "[^.]+", 1);
                Self::Host(TextMatch::Regex(Pattern::whole(&regex)))
            }
            Demand::Other(condition) => condition,
        }
    }
}
