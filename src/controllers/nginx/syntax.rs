//! nginx's configuration syntax, word for word as `ngx_conf_read_token` in src/core/ngx_conf_file.c splits it. The crates
//! for it are made for linting and formatting: they split `#`, `$` and braces otherwise, and a guard hangs on that.

use std::iter::Peekable;
use std::str::Chars;

/// nginx has no limit, but nothing that lbfix carries nests deeper than two.
const DEEPEST: usize = 16;

#[derive(Debug, PartialEq)]
pub struct Directive {
    pub name: String,
    pub arguments: Vec<String>,
    pub block: Option<Vec<Directive>>,
    /// Counted from 1.
    pub line: usize,
}

/// What stands in the way on a line. The reason is a whole clause.
#[derive(Debug, PartialEq)]
pub struct LineFault {
    pub line: usize,
    pub reason: String,
}

impl Directive {
    pub fn words(&self) -> Vec<&str> {
        self.arguments.iter().map(String::as_str).collect()
    }

    /// `predicate` goes on after the directive. Only its first argument is shown, as a later one may be a secret.
    pub fn fault(&self, predicate: &str) -> LineFault {
        let first = self.arguments.first().and_then(|first| first.split([':', '\n']).next());
        let shown: String = format!("{} {}", self.name, first.unwrap_or_default())
            .chars()
            .take(60)
            .collect();
        LineFault {
            line: self.line,
            reason: format!("`{}` {predicate}", shown.trim_end()),
        }
    }
}

pub fn parse(text: &str) -> Result<Vec<Directive>, LineFault> {
    Scanner {
        rest: text.chars().peekable(),
        line: 1,
    }
    .directives(0)
}

/// The words of a text that has no directives, such as a key of a `map`.
pub fn words(text: &str) -> Option<Vec<String>> {
    let [directive] = <[Directive; 1]>::try_from(parse(&format!("words {text};")).ok()?).ok()?;
    Some(directive.arguments)
}

enum NginxToken {
    Word(String),
    /// `;`, `{` or `}`.
    Mark(char),
    End,
}

struct Scanner<'a> {
    rest: Peekable<Chars<'a>>,
    line: usize,
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

impl Scanner<'_> {
    fn fault(&self, reason: &str) -> LineFault {
        LineFault {
            line: self.line,
            reason: reason.to_owned(),
        }
    }

    fn next_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest.next_if(|c| is_wanted(*c));
        self.line += usize::from(next == Some('\n'));
        next
    }

    /// Up to the end of the block, or of the text.
    fn directives(&mut self, depth: usize) -> Result<Vec<Directive>, LineFault> {
        let mut all = Vec::new();
        loop {
            match self.token()? {
                NginxToken::Word(name) => all.push(self.directive(name, depth)?),
                NginxToken::End if depth == 0 => return Ok(all),
                NginxToken::Mark('}') if depth > 0 => return Ok(all),
                NginxToken::End => return Err(self.fault("a block is not closed")),
                NginxToken::Mark(mark) => return Err(self.fault(&format!("`{mark}` is out of place"))),
            }
        }
    }

    fn directive(&mut self, name: String, depth: usize) -> Result<Directive, LineFault> {
        let mut directive = Directive {
            name,
            arguments: Vec::new(),
            block: None,
            line: self.line,
        };
        loop {
            match self.token()? {
                NginxToken::Word(word) => directive.arguments.push(word),
                NginxToken::Mark(';') => return Ok(directive),
                // Its block is in another language.
                NginxToken::Mark('{') if directive.name.ends_with("_by_lua_block") => {
                    return Err(directive.fault("runs Lua"));
                }
                NginxToken::Mark('{') if depth == DEEPEST => return Err(directive.fault("is nested too deeply")),
                NginxToken::Mark('{') => {
                    directive.block = Some(self.directives(depth + 1)?);
                    return Ok(directive);
                }
                NginxToken::Mark(_) | NginxToken::End => return Err(directive.fault("does not end with `;`")),
            }
        }
    }

    fn token(&mut self) -> Result<NginxToken, LineFault> {
        loop {
            while self.next_if(is_space).is_some() {}
            if self.next_if(|c| c == '#').is_none() {
                break;
            }
            while self.next_if(|c| c != '\n').is_some() {}
        }
        if let Some(mark) = self.next_if(|c| matches!(c, ';' | '{' | '}')) {
            return Ok(NginxToken::Mark(mark));
        }
        match self.next_if(|c| matches!(c, '"' | '\'')) {
            Some(quote) => self.quoted(quote),
            None if self.rest.peek().is_none() => Ok(NginxToken::End),
            None => Ok(self.bare()),
        }
    }

    /// `#` and `}` do not end it, nor does the `{` of `${name}`.
    fn bare(&mut self) -> NginxToken {
        let mut word = String::new();
        let mut is_variable = false;
        while let Some(c) = self.next_if(|c| !is_space(c) && c != ';' && (c != '{' || is_variable)) {
            is_variable = c == '$' || (is_variable && c == '{');
            self.push(c, &mut word);
        }
        NginxToken::Word(word)
    }

    fn quoted(&mut self, quote: char) -> Result<NginxToken, LineFault> {
        let mut word = String::new();
        while let Some(c) = self.next_if(|c| c != quote) {
            self.push(c, &mut word);
        }
        self.next_if(|_| true)
            .ok_or_else(|| self.fault("a quote is not closed"))?;
        match self.rest.peek() {
            Some(&c) if !is_space(c) && !matches!(c, ';' | '{' | ')') => {
                Err(self.fault("a closing quote runs into the next word"))
            }
            _ => Ok(NginxToken::Word(word)),
        }
    }

    fn push(&mut self, c: char, word: &mut String) {
        match (c == '\\').then(|| self.next_if(|_| true)).flatten() {
            None => word.push(c),
            Some(kept @ ('"' | '\'' | '\\')) => word.push(kept),
            Some('t') => word.push('\t'),
            Some('r') => word.push('\r'),
            Some('n') => word.push('\n'),
            Some(other) => word.extend(['\\', other]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_nginx_splits_them() {
        for (text, wanted) in [
            ("a#b c} # d\n e", &["a#b", "c}", "e"][..]),
            (r#""a;\"b" '{' \.x\;"#, &["a;\"b", "{", r"\.x\;"]),
            (r#"($a = "b") ${C}d"#, &["($a", "=", "b", ")", "${C}d"]),
        ] {
            assert_eq!(words(text).unwrap(), wanted, "{text}");
        }
        assert_eq!(words("a; deny all"), None);
    }

    #[test]
    fn a_fault_has_its_line() {
        for (text, line) in [
            ("a b;\nc {\n d; }\n}", 4),
            ("a;\nb 'c", 2),
            ("\n\na b", 3),
            ("a \"b\"c;", 1),
        ] {
            assert_eq!(parse(text).unwrap_err().line, line, "{text}");
        }
        assert!(parse(&"a {".repeat(100_000)).unwrap_err().reason.contains("too deeply"));
    }
}
