//! Seeded documents in every style, each with the value that it was generated from.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const WORDS: [&str; 10] = [
    "web",
    "a b",
    "Grüße",
    "日本語",
    "🚦",
    "50%",
    "/a#b",
    "--flag=1",
    "x.example.com",
    "it's",
];
const AWKWARD: [&str; 16] = [
    "on", "0644", "1e3", "", " pad ", "a: b", "# no", "*", "\"q\"", "a\nb", "a\nb\n", "a\n\n", " a\nb\n", "\t\u{1b}",
    "[x]", "<<",
];

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn random_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 6 } else { 9 }) {
        0 | 1 => pick(rng, &WORDS).into(),
        2 | 3 => pick(rng, &AWKWARD).into(),
        4 => rng.i64(-9..9000).into(),
        5 => pick(rng, &[&Value::Null, &json!(true), &json!(1.5)]).clone(),
        6 => (0..rng.usize(..3)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..3))
            .map(|n| (format!("new{n}"), random_value(rng, depth - 1)))
            .collect(),
    }
}

pub struct Document {
    pub text: String,
    pub value: Value,
    pub comments: Vec<String>,
    /// Uses something that YAML 1.2 readers take differently: a merge key, a duplicate key or a 1.1 scalar.
    pub needs_yaml_1_1: bool,
    pub has_aliases: bool,
}

struct Generator<'r> {
    rng: &'r mut Rng,
    indent: usize,
    list_indent: usize,
    dash_width: usize,
    with_anchors: bool,
    with_yaml_1_1: bool,
    anchors: Vec<(String, Value)>,
    comments: Vec<String>,
    serial: usize,
}

pub fn document(rng: &mut Rng) -> Document {
    let indent = pick(rng, &[1, 2, 2, 3, 4]);
    let (list_indent, dash_width) = (pick(rng, &[0, indent]), pick(rng, &[2, 2, 4]));
    let (with_anchors, with_yaml_1_1, form) = (rng.usize(..3) == 0, rng.usize(..3) == 0, rng.usize(..10));
    let (anchors, comments) = Default::default();
    let mut generator = Generator {
        rng,
        indent,
        list_indent,
        dash_width,
        with_anchors,
        with_yaml_1_1,
        anchors,
        comments,
        serial: 0,
    };
    let (mut text, value) = generator.block_map(0, 3);
    text += &generator.lines_between(0);
    let Generator { mut comments, .. } = generator;
    if form < 2 {
        let pretty = serde_json::to_string_pretty(&value).unwrap();
        let tabbed = |line: &str| "\t".repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start() + "\n";
        text = pick(
            rng,
            &[&value.to_string(), &pretty, &pretty.lines().map(tabbed).collect()],
        )
        .clone();
        comments.clear();
    }
    if rng.usize(..4) == 0 {
        text = text.replace('\n', "\r\n");
    }
    if rng.usize(..6) == 0 && !text.contains("|+") {
        text.truncate(text.trim_end_matches(['\r', '\n']).len());
    }
    Document {
        text,
        value,
        comments,
        needs_yaml_1_1: with_yaml_1_1,
        has_aliases: with_anchors,
    }
}

fn pad(column: usize) -> String {
    " ".repeat(column)
}

impl Generator<'_> {
    fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    fn name(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    fn comment(&mut self) -> String {
        let comment = self.name("# note: é ") + ";";
        self.comments.push(comment.clone());
        comment
    }

    fn line_end(&mut self) -> String {
        match self.rng.usize(..8) {
            0 | 1 => format!("{}{}\n", pad(self.rng.usize(1..3)), self.comment()),
            2 => " \n".to_owned(),
            _ => "\n".to_owned(),
        }
    }

    /// A comment comes first, so that a block scalar above cannot take the lines for its own.
    fn lines_between(&mut self, column: usize) -> String {
        let mut lines = String::new();
        if self.one_in(4) {
            lines += &format!("{}{}\n", pad(pick(self.rng, &[0, column])), self.comment());
            while self.one_in(3) {
                let depth = column + self.rng.usize(..6);
                lines += &if self.rng.bool() {
                    "\n".to_owned()
                } else {
                    format!("{}{}\n", pad(depth), self.comment())
                };
            }
        }
        lines
    }

    fn scalar(&mut self) -> (String, Value) {
        let (word, awkward) = (pick(self.rng, &WORDS), pick(self.rng, &AWKWARD));
        match self.rng.usize(..8) {
            0 => (format!("'{}'", word.replace('\'', "''")), word.into()),
            1 => (json!(awkward).to_string(), awkward.into()),
            2 => (self.serial.to_string(), self.serial.into()),
            3 if self.with_yaml_1_1 => {
                pick(self.rng, &[&("0644".into(), json!(420)), &("on".into(), json!(true))]).clone()
            }
            4 => ("null".to_owned(), Value::Null),
            5 => ("!!str 12".to_owned(), "12".into()),
            _ => (word.to_owned(), word.into()),
        }
    }

    fn alias(&mut self) -> Option<(String, Value)> {
        let (name, value) = self.anchors.get(self.rng.usize(..self.anchors.len() * 5 + 1))?;
        Some((format!("*{name}"), value.clone()))
    }

    fn anchor(&mut self) -> Option<String> {
        (self.with_anchors && self.one_in(4)).then(|| self.name("anchor"))
    }

    fn flow(&mut self, column: usize, depth: usize) -> (String, Value) {
        if let Some(alias) = self.alias() {
            return alias;
        }
        if depth == 0 || self.rng.bool() {
            return self.scalar();
        }
        let (is_list, spans_lines, padding) = (self.rng.bool(), self.one_in(3), pad(self.rng.usize(..2)));
        let mut text = if is_list { "[" } else { "{" }.to_owned();
        let (mut items, mut map) = (Vec::new(), Map::new());
        let count = self.rng.usize(..4);
        for index in 0..count {
            text += &if spans_lines {
                self.line_end() + &self.lines_between(column + 2) + &pad(column + 2)
            } else {
                if index == 0 { &padding } else { " " }.to_owned()
            };
            let anchor = self.anchor();
            let (mut item, value) = self.flow(column + 2, depth - 1);
            if let Some(anchor) = anchor.filter(|_| !item.starts_with('*')) {
                item = format!("&{anchor} {item}");
                self.anchors.push((anchor, value.clone()));
            }
            if is_list {
                items.push(value);
            } else {
                let key = self.name("key");
                item = format!("{key}: {item}");
                map.insert(key, value);
            }
            text += &(item + if index + 1 < count || self.one_in(5) { "," } else { "" });
        }
        text += &if spans_lines {
            self.line_end() + &pad(column + 1)
        } else {
            padding
        };
        if is_list {
            (text + "]", items.into())
        } else {
            (text + "}", map.into())
        }
    }

    /// All that follows a colon or dash.
    fn block_value(&mut self, column: usize, depth: usize, is_item: bool) -> (String, Value) {
        if let Some((alias, value)) = self.alias() {
            return (format!(" {alias}{}", self.line_end()), value);
        }
        let anchor = self.anchor();
        let lead = anchor.as_ref().map(|anchor| format!(" &{anchor}")).unwrap_or_default();
        let inner = column + if is_item { self.dash_width } else { self.indent };
        let (text, value) = match self.rng.usize(..if depth == 0 { 5 } else { 10 }) {
            0 => (lead + &self.line_end(), Value::Null),
            1 => {
                let forms = [
                    ("|", "", "a\n# text\n"),
                    ("|-", "\n", "a\n# text"),
                    ("|+", "\n", "a\n# text\n\n"),
                ];
                let (header, blank, value) = if self.one_in(4) {
                    (">", "", "a # text\n")
                } else {
                    pick(self.rng, &forms)
                };
                (
                    format!("{lead} {header}{}{1}a\n{1}# text\n{blank}", self.line_end(), pad(inner)),
                    value.into(),
                )
            }
            2 if self.one_in(3) => (
                format!("{lead} two\n{}lines{}", pad(inner), self.line_end()),
                "two lines".into(),
            ),
            2..=4 => {
                let (text, value) = self.flow(column, 2);
                if text.starts_with('*') {
                    return (format!(" {text}\n"), value);
                }
                (format!("{lead} {text}{}", self.line_end()), value)
            }
            form => {
                let list_column = if is_item { inner } else { column + self.list_indent };
                let (lines, value) = if form < 8 {
                    self.block_map(inner, depth - 1)
                } else {
                    self.block_list(list_column, depth - 1)
                };
                if is_item && lead.is_empty() && !self.one_in(4) {
                    (pad(self.dash_width - 1) + lines.trim_start(), value)
                } else {
                    (lead + &self.line_end() + &lines, value)
                }
            }
        };
        self.anchors.extend(anchor.map(|anchor| (anchor, value.clone())));
        (text, value)
    }

    fn block_list(&mut self, column: usize, depth: usize) -> (String, Value) {
        let (mut text, mut items) = (String::new(), Vec::new());
        for _ in 0..self.rng.usize(1..4) {
            text += &self.lines_between(column);
            let (rest, item) = self.block_value(column, depth, true);
            text += &format!("{}-{rest}", pad(column));
            items.push(item);
        }
        (text, items.into())
    }

    fn block_map(&mut self, column: usize, depth: usize) -> (String, Value) {
        let (mut text, mut map) = (String::new(), Map::new());
        for _ in 0..self.rng.usize(1..5) {
            text += &self.lines_between(column);
            if let Some((alias, Value::Object(merged))) = self.alias().filter(|_| self.with_yaml_1_1) {
                text += &format!("{}<<: {alias}{}", pad(column), self.line_end());
                map.extend(merged);
            }
            let repeated = map
                .keys()
                .next()
                .cloned()
                .filter(|_| self.with_yaml_1_1 && self.one_in(8));
            let key = repeated.unwrap_or_else(|| self.name("key"));
            let quote = pick(self.rng, &["", "", "", "\"", "'"]);
            let (rest, value) = self.block_value(column, depth, false);
            text += &format!("{}{quote}{key}{quote}:{rest}", pad(column));
            map.insert(key, value);
        }
        (text, map.into())
    }
}
