//! The keys and list items that a template's lines spell out, nested by their indentation, rendered or not.

use std::iter::successors;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{ActionRole, ROOT, TRIMMED, Template};
use crate::yaml::text::{indentation, next_line};

/// A line of the file, or several if an action spans them.
#[derive(Debug)]
pub struct TemplateLine {
    /// With its line break.
    pub range: Range<usize>,
    /// Where its first text or printing action starts.
    pub content: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OutlineLabel {
    Key(String),
    Dash,
    /// A line that starts with a printing action.
    Printed,
    /// Such as a line of a long scalar.
    Other,
}

#[derive(Debug)]
pub struct OutlineItem {
    pub label: OutlineLabel,
    pub at: usize,
    /// Just after the colon or dash.
    pub mark: usize,
    /// None if a helper's own text decides it.
    pub column: Option<usize>,
    pub line: usize,
    pub parent: Option<usize>,
    /// The last item inside it, or itself.
    pub last: usize,
    /// Whether nothing follows its colon, so that a list may stand at its own column.
    is_open: bool,
}

impl OutlineItem {
    pub fn key(&self) -> Option<&str> {
        if let OutlineLabel::Key(key) = &self.label {
            Some(key)
        } else {
            None
        }
    }
}

#[derive(Debug, Default)]
pub struct Outline {
    pub lines: Vec<TemplateLine>,
    pub items: Vec<OutlineItem>,
    /// Where each `---` line starts.
    separators: Vec<usize>,
}

static KEY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^(?:"([^"{]*)"|'([^'{]*)'|([^\s"'{\[#][^{#\n]*?))[ \t]*:(?:\s|\{\{|$)"#).ok());

impl Outline {
    pub fn of(template: &Template) -> Self {
        let mut outline = Self {
            lines: lines(template),
            ..Self::default()
        };
        let mut open = Vec::new();
        let mut define = ROOT;
        for line in 0..outline.lines.len() {
            let Some(content) = outline.lines[line].content else {
                continue;
            };
            let rest = &template.text[content..outline.lines[line].range.end];
            let own_define = template.define_of(template.branch_at(content));
            if own_define != std::mem::replace(&mut define, own_define) {
                open.clear();
            }
            if rest.starts_with("---") && column_of(template, &outline.lines[line], content) == 0 {
                outline.separators.push(content);
                open.clear();
            } else if !rest.starts_with('#') {
                for item in items_of(template, line, &outline.lines[line], content) {
                    outline.add(item, &mut open);
                }
            }
        }
        for number in (0..outline.items.len()).rev() {
            let (parent, last) = (outline.items[number].parent, outline.items[number].last);
            if let Some(parent) = parent {
                outline.items[parent].last = outline.items[parent].last.max(last);
            }
        }
        outline
    }

    fn add(&mut self, mut item: OutlineItem, open: &mut Vec<usize>) {
        let number = self.items.len();
        while open.last().is_some_and(|&outer| !self.holds(outer, &item)) {
            open.pop();
        }
        (item.parent, item.last) = (open.last().copied(), number);
        if let Some(parent) = item.parent.filter(|_| item.column.is_some()) {
            // A key with something deeper below it has no list at its own column.
            self.items[parent].is_open &= self.items[parent].column == item.column;
        }
        open.extend(item.column.map(|_| number));
        self.items.push(item);
    }

    fn holds(&self, number: usize, inner: &OutlineItem) -> bool {
        let outer = &self.items[number];
        match (inner.column, &inner.label) {
            (None, _) => outer.is_open || number + 1 < self.items.len(),
            (_, OutlineLabel::Key(_)) => outer.column < inner.column,
            (_, OutlineLabel::Other) => outer.column <= inner.column,
            _ => outer.column < inner.column || (outer.column == inner.column && outer.is_open),
        }
    }

    pub fn item_at(&self, at: usize) -> Option<usize> {
        self.items.binary_search_by_key(&at, |item| item.at).ok()
    }

    pub fn items_in(&self, range: Range<usize>) -> Range<usize> {
        self.items.partition_point(|item| item.at < range.start)..self.items.partition_point(|item| item.at < range.end)
    }

    pub fn line_at(&self, at: usize) -> usize {
        self.lines
            .partition_point(|line| line.range.start <= at)
            .saturating_sub(1)
    }

    pub fn descendants(&self, item: usize) -> Range<usize> {
        item + 1..self.items[item].last + 1
    }

    pub fn children(&self, item: usize) -> impl Iterator<Item = usize> {
        self.descendants(item)
            .filter(move |&inner| self.items[inner].parent == Some(item))
    }

    /// From the outermost item to this one.
    pub fn labels(&self, item: usize) -> Vec<&OutlineLabel> {
        let outwards = successors(Some(item), |&inner| self.items[inner].parent);
        let mut labels: Vec<&OutlineLabel> = outwards.map(|item| &self.items[item].label).collect();
        labels.reverse();
        labels
    }

    pub fn documents(&self) -> impl Iterator<Item = Range<usize>> {
        [0].into_iter()
            .chain(self.separators.iter().copied())
            .map(|start| self.document_at(start))
    }

    /// The text between the `---` lines around an offset.
    pub fn document_at(&self, at: usize) -> Range<usize> {
        let next = self.separators.partition_point(|&separator| separator <= at);
        let end = self
            .separators
            .get(next)
            .copied()
            .or(self.lines.last().map(|line| line.range.end));
        self.separators[..next].last().copied().unwrap_or(0)..end.unwrap_or(0)
    }
}

fn lines(template: &Template) -> Vec<TemplateLine> {
    let text = &template.text;
    let mut actions = template.actions.iter().peekable();
    let mut lines = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let first_text = |range: Range<usize>| {
            text[range.clone()]
                .find(|c| !TRIMMED.contains(&c))
                .map(|at| range.start + at)
        };
        let (mut at, mut end, mut content) = (start, next_line(text, start), None);
        while let Some(action) = actions.next_if(|action| action.range.start < end) {
            let printed = (action.role == ActionRole::Print).then_some(action.range.start);
            content = content.or_else(|| first_text(at..action.range.start)).or(printed);
            at = action.range.end;
            if at >= end {
                end = next_line(text, at);
            }
        }
        lines.push(TemplateLine {
            range: start..end,
            content: content.or_else(|| first_text(at..end)),
        });
        start = end;
    }
    lines
}

/// Actions that print nothing take no room.
fn column_of(template: &Template, line: &TemplateLine, content: usize) -> usize {
    let before = template.actions_in(line.range.start..content);
    let unprinted: usize = before.iter().map(|action| action.range.len()).sum();
    if before.iter().any(|action| action.trims_left || action.trims_right) {
        return indentation(&template.text[line.range.clone()]);
    }
    content - line.range.start - unprinted
}

/// Its dashes, and what follows them.
fn items_of(template: &Template, number: usize, line: &TemplateLine, content: usize) -> Vec<OutlineItem> {
    let first_column = column_of(template, line, content);
    let mut items = Vec::new();
    let mut at = content;
    loop {
        let rest = template.text[at..line.range.end].trim_end_matches(TRIMMED);
        let column = first_column + at - content;
        let item = |label, mark, column| OutlineItem {
            label,
            at,
            mark,
            column,
            line: number,
            parent: None,
            last: 0,
            is_open: false,
        };
        if rest.is_empty() || rest.starts_with('#') {
            return items;
        } else if rest == "-" || rest.starts_with("- ") {
            items.push(item(OutlineLabel::Dash, at + 1, Some(column)));
            at += 1 + indentation(&rest[1..]);
            continue;
        }
        if let Some(action) = template.action_at(at) {
            let column = match template.indenter(action) {
                Some(("nindent", _, width)) => Some(width),
                Some((_, _, width)) => Some(width + if action.trims_left { 0 } else { column }),
                None => Some(column).filter(|&column| column > 0 && !action.trims_left),
            };
            items.push(item(OutlineLabel::Printed, at, column));
        } else if let Some(found) = KEY.as_ref().and_then(|key| key.captures(rest)) {
            let key = found.iter().skip(1).flatten().next().map_or("", |key| key.as_str());
            let colon = found[0].rfind(':').unwrap_or(0);
            let value = rest[colon + 1..].trim_start();
            let is_open = value.is_empty() || value.starts_with('#');
            items.push(OutlineItem {
                is_open,
                ..item(OutlineLabel::Key(key.to_owned()), at + colon + 1, Some(column))
            });
        } else {
            items.push(item(OutlineLabel::Other, at, Some(column)));
        }
        return items;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<String> {
        let outline = Template::new(text.to_owned()).unwrap().outline;
        let name = |label: &OutlineLabel| match label {
            OutlineLabel::Key(key) => key.clone(),
            OutlineLabel::Dash => "-".to_owned(),
            OutlineLabel::Printed => "*".to_owned(),
            OutlineLabel::Other => "?".to_owned(),
        };
        (0..outline.items.len())
            .map(|item| outline.labels(item).into_iter().map(name).collect::<Vec<_>>().join("."))
            .collect()
    }

    #[test]
    fn branches_do_not_disturb_the_nesting() {
        let text = "a:\n{{- if .x }}\n- b: 1\n  # c: 2\n  \"d\": {{ .d }}\n{{- else }}\n- e\n{{- end }}\nf: 1\n";
        assert_eq!(paths(text), ["a", "a.-", "a.-.b", "a.-.d", "a.-", "a.-.?", "f"]);
    }

    #[test]
    fn a_printed_line_stands_where_its_indent_puts_it() {
        let text = "a:\n  b:\n    c: 1\n{{ toYaml .x | indent 4 }}\n      {{- toYaml .y | nindent 2 }}\n  d:\n{{ toYaml .z | indent 2 }}\n";
        assert_eq!(paths(text), ["a", "a.b", "a.b.c", "a.b.*", "a.*", "a.d", "a.d.*"]);
    }
}
