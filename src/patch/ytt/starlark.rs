//! The little Starlark that a declarative overlay needs: `load`, and arguments made of literals and matchers.

use std::ops::Range;

use serde_json::{Map, Value};

use super::matcher::Matcher;
use super::mistake::Mistake;
use crate::model::Fields;
use crate::wording::did_you_mean;

const MAX_DEPTH: usize = 64;
const MATCHERS: [&str; 7] = ["all", "index", "subset", "map_key", "and_op", "or_op", "not_op"];
pub const LOAD: &str = r#"#@ load("@ytt:overlay", "overlay")"#;
pub const USE_YTT: &str =
    "lbfix runs only declarative overlays: write the value out, or run ytt itself and pipe its output to lbfix";

pub enum Evaluated {
    Data(Value),
    Matcher(Matcher),
}

pub struct Argument<'t> {
    pub name: &'t str,
    pub span: Range<usize>,
    pub value: Evaluated,
}

/// Reads one line. Offsets count from the start of the file.
pub struct LineReader<'t> {
    /// The file up to the end of the line.
    text: &'t str,
    at: usize,
    depth: usize,
    is_loaded: bool,
}

impl<'t> LineReader<'t> {
    /// `is_loaded` tells whether the name `overlay` is defined by now.
    pub fn new(text: &'t str, line: Range<usize>, is_loaded: bool) -> Self {
        Self {
            text: &text[..line.end],
            at: line.start,
            depth: 0,
            is_loaded,
        }
    }

    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none_or(|next| next == '#')
    }

    /// Reads the one statement that is allowed, and tells whether it defines `overlay`. Any other name that it
    /// defines is harmless, as each use of one is refused.
    pub fn load(mut self) -> Result<bool, Mistake> {
        self.peek();
        let span = self.at..self.text.len();
        match self.word() {
            "load" if self.eat('(') => {
                let arguments = self.sequence(')', Self::loaded_name).unwrap_or_default();
                if arguments.len() < 2 || !self.is_at_end() {
                    let help = format!("write it on one line, as in `{LOAD}`");
                    return Err(Mistake::new(span, "this `load` is malformed", help));
                }
                Ok(arguments[0] == "@ytt:overlay" && arguments[1..].iter().any(|name| name == "overlay"))
            }
            "overlay" if self.eat('/') => Err(Mistake::new(
                span,
                "the space after `#@` makes this Starlark code",
                "remove the space",
            )),
            _ => Err(Mistake::new(span, "Starlark code is not supported", USE_YTT)),
        }
    }

    /// `"name"`, or `alias="name"`, which gives the alias.
    fn loaded_name(&mut self) -> Result<String, Mistake> {
        let alias = self.word();
        if !alias.is_empty() {
            self.expect('=')?;
        }
        match self.peek() {
            Some(quote @ ('"' | '\'')) => self
                .string(quote)
                .map(|name| if alias.is_empty() { name } else { alias.to_owned() }),
            _ => Err(self.unexpected("a string")),
        }
    }

    /// Reads `name=value, ...` to the end of the line.
    pub fn arguments(mut self, known: &[&'static str]) -> Result<Vec<Argument<'t>>, Mistake> {
        let mut arguments: Vec<Argument> = Vec::new();
        while !self.is_at_end() {
            let start = self.at;
            let name = self.word();
            let refusal = |message: String, help: String| Err(Mistake::new(start..start + name.len(), message, help));
            if name.is_empty() || !self.eat('=') {
                return refusal(
                    "this argument has no name".to_owned(),
                    "write it as `name=value`".to_owned(),
                );
            } else if name == "via" {
                return refusal(
                    "`via` takes a Starlark function, which is not supported".to_owned(),
                    USE_YTT.to_owned(),
                );
            } else if !known.contains(&name) {
                let help = did_you_mean(name, known.iter().copied());
                return refusal(format!("this annotation has no argument `{name}`"), help);
            } else if arguments.iter().any(|earlier| earlier.name == name) {
                return refusal(format!("`{name}` is given twice"), "remove one".to_owned());
            }
            let value = self.term()?;
            arguments.push(Argument {
                name,
                span: start..self.at,
                value,
            });
            if !self.is_at_end() {
                self.expect(',')?;
            }
        }
        Ok(arguments)
    }

    fn term(&mut self) -> Result<Evaluated, Mistake> {
        if self.depth == MAX_DEPTH {
            let message = format!("the argument nests deeper than the limit of {MAX_DEPTH}");
            return Err(Mistake::new(self.at..self.at, message, "flatten it"));
        }
        self.depth += 1;
        let term = match self.peek() {
            Some(quote @ ('"' | '\'')) => Evaluated::Data(self.string(quote)?.into()),
            _ if self.eat('[') => Evaluated::Data(self.sequence(']', Self::data)?.into()),
            _ if self.eat('{') => Evaluated::Data(Map::from_iter(self.sequence('}', Self::field)?).into()),
            _ => self.name_or_number()?,
        };
        self.depth -= 1;
        Ok(term)
    }

    fn name_or_number(&mut self) -> Result<Evaluated, Mistake> {
        let start = self.at;
        let is_negative = self.eat('-');
        let word = self.word();
        let span = start..self.at;
        Ok(Evaluated::Data(match (word, integer(word)) {
            (_, Some(number)) => (if is_negative { -number } else { number }).into(),
            _ if is_negative || word.is_empty() => return Err(self.unexpected("a value")),
            ("True", _) => true.into(),
            ("False", _) => false.into(),
            ("None", _) => Value::Null,
            ("true" | "false" | "null", _) => {
                return Err(Mistake::new(
                    span,
                    format!("Starlark has no `{word}`"),
                    "write `True`, `False` or `None`",
                ));
            }
            ("overlay", _) if !self.is_loaded => {
                return Err(Mistake::new(
                    span,
                    "`overlay` is not loaded",
                    format!("start the file with `{LOAD}`"),
                ));
            }
            ("overlay", _) if self.eat('.') => return self.call(start).map(Evaluated::Matcher),
            _ => {
                return Err(Mistake::new(
                    span,
                    format!("`{word}` is Starlark code, which is not supported"),
                    USE_YTT,
                ));
            }
        }))
    }

    fn call(&mut self, start: usize) -> Result<Matcher, Mistake> {
        let name = self.word();
        let span = start..self.at;
        if !MATCHERS.contains(&name) {
            return Err(Mistake::new(
                span,
                format!("there is no matcher `overlay.{name}`"),
                did_you_mean(name, MATCHERS),
            ));
        }
        let arguments = if self.eat('(') {
            Some(self.sequence(')', Self::term)?)
        } else {
            None
        };
        matcher_called(name, arguments).map_err(|usage| {
            Mistake::new(
                span,
                format!("`overlay.{name}` has the wrong arguments"),
                format!("write it as `{usage}`"),
            )
        })
    }

    fn data(&mut self) -> Result<Value, Mistake> {
        let start = self.at;
        match self.term()? {
            Evaluated::Data(value) => Ok(value),
            Evaluated::Matcher(_) => {
                let help = "combine matchers with `overlay.and_op` or `overlay.or_op`";
                Err(Mistake::new(
                    start..self.at,
                    "a matcher cannot stand inside a list or dict",
                    help,
                ))
            }
        }
    }

    fn field(&mut self) -> Result<(String, Value), Mistake> {
        let key = self.data()?.printed();
        self.expect(':')?;
        Ok((key, self.data()?))
    }

    fn sequence<T>(&mut self, close: char, item: fn(&mut Self) -> Result<T, Mistake>) -> Result<Vec<T>, Mistake> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn string(&mut self, quote: char) -> Result<String, Mistake> {
        let start = self.at;
        let mut content = String::new();
        self.at += 1;
        while let Some(next) = self.text[self.at..].chars().next() {
            self.at += next.len_utf8();
            if next == quote {
                return Ok(content);
            }
            let escaped = if next == '\\' {
                escape(&self.text[self.at..])
            } else {
                None
            };
            let (character, length) = escaped.unwrap_or((next, 0));
            content.push(character);
            self.at += length;
        }
        Err(Mistake::new(
            start..self.at,
            "the string is not closed on its line",
            format!("add a closing {quote}"),
        ))
    }

    fn word(&mut self) -> &'t str {
        self.peek();
        let rest = &self.text[self.at..];
        let length = rest
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn peek(&mut self) -> Option<char> {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t']);
        self.at = self.text.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, mark: char) -> Result<(), Mistake> {
        if self.eat(mark) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{mark}`")))
        }
    }

    fn unexpected(&mut self, wanted: &str) -> Mistake {
        let help = match self.peek() {
            None => "complete the annotation on this one line",
            Some('“' | '”' | '‘' | '’') => "replace the typographic quotes with plain ones",
            Some(_) => {
                "arguments are integers, strings, True, False, None, lists, dicts and matchers; no other Starlark"
            }
        };
        Mistake::new(self.at..self.text.len(), format!("expected {wanted} here"), help)
    }
}

/// `overlay.NAME`, with its arguments if it has parentheses. The error shows the right usage.
fn matcher_called(name: &str, arguments: Option<Vec<Evaluated>>) -> Result<Matcher, &'static str> {
    match name {
        "all" if arguments.is_none() => Ok(Matcher::All),
        "all" => Err("overlay.all"),
        "and_op" => all_matchers(arguments)
            .map(Matcher::And)
            .ok_or("overlay.and_op(MATCHER, ...)"),
        "or_op" => all_matchers(arguments)
            .map(Matcher::Or)
            .ok_or("overlay.or_op(MATCHER, ...)"),
        _ => {
            let only = arguments.filter(|all| all.len() == 1).and_then(|mut all| all.pop());
            matcher_of_one(name, only)
        }
    }
}

/// A matcher that takes exactly one argument.
fn matcher_of_one(name: &str, argument: Option<Evaluated>) -> Result<Matcher, &'static str> {
    match (name, argument) {
        ("index", Some(Evaluated::Data(index))) => index.as_i64().map(Matcher::Index).ok_or("overlay.index(0)"),
        ("index", _) => Err("overlay.index(0)"),
        ("subset", Some(Evaluated::Data(part))) => Ok(Matcher::Subset(part)),
        ("subset", _) => Err(r#"overlay.subset({"kind": "Service"})"#),
        ("map_key", Some(Evaluated::Data(Value::String(key)))) => Ok(Matcher::MapKey(key)),
        ("map_key", _) => Err(r#"overlay.map_key("name")"#),
        (_, Some(Evaluated::Matcher(inner))) => Ok(Matcher::Not(Box::new(inner))),
        _ => Err("overlay.not_op(MATCHER)"),
    }
}

/// None unless there are arguments and each is a matcher.
fn all_matchers(arguments: Option<Vec<Evaluated>>) -> Option<Vec<Matcher>> {
    let mut matchers = Vec::new();
    for argument in arguments? {
        let Evaluated::Matcher(matcher) = argument else {
            return None;
        };
        matchers.push(matcher);
    }
    (!matchers.is_empty()).then_some(matchers)
}

fn integer(word: &str) -> Option<i64> {
    match word.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => i64::from_str_radix(digits, 16).ok(),
        Some(("0o" | "0O", digits)) => i64::from_str_radix(digits, 8).ok(),
        Some(_) if word.starts_with('0') => None,
        _ => word.parse().ok(),
    }
}

/// What follows a backslash, and its length. An unknown escape keeps its backslash, as in Starlark.
fn escape(rest: &str) -> Option<(char, usize)> {
    let code = |digits: &str, radix| u8::from_str_radix(digits, radix).ok().map(char::from);
    Some(match rest.chars().next()? {
        same @ ('\\' | '"' | '\'') => (same, 1),
        'a' => ('\x07', 1),
        'b' => ('\x08', 1),
        'f' => ('\x0c', 1),
        'n' => ('\n', 1),
        'r' => ('\r', 1),
        't' => ('\t', 1),
        'v' => ('\x0b', 1),
        'x' => (code(rest.get(1..3)?, 16)?, 3),
        _ => {
            let length = rest.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
            (code(&rest[..length], 8)?, length)
        }
    })
}
