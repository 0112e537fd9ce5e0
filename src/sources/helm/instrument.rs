//! A second copy of each template that marks where each piece of its output comes from.
//!
//! The instrumented template prints its marked text as one base64 scalar, so Helm never reads that as YAML. The templates themselves
//! stay as they are, and checksums of them do not change.

use std::fmt::Write;
use std::ops::Range;

use super::chart::Chart;
use super::template::{ActionRole, Keyword, ROOT, TRIMMED, Template, TemplateAction};

/// Ends the name of an instrumented template's file, and of an instrumented template's `define`.
pub const SUFFIX: &str = ".lbfix-twin";
pub const KIND: &str = "LbFixTrace";

/// `quote` leaves these signs as they are. Between them stand a letter, a file and an offset or branch.
pub const MARK_START: &str = "⟦lbfix ";
pub const MARK_END: char = '⟧';
pub const TEXT: char = 'T';
pub const PRINT: char = 'P';
pub const CALL: char = 'C';
pub const RETURN: char = 'R';
pub const BRANCH: char = 'B';

pub fn files(chart: &Chart) -> Vec<(String, Vec<u8>)> {
    let instrumented = |(file, template): (usize, &Template)| {
        let text = Instrumenter::new(chart, file, template).write();
        // Helm takes any name that ends in NOTES.txt for notes, and an instrumented template's does not.
        (!text.is_empty()).then(|| (format!("{}{SUFFIX}", chart.files[file].path), text.into_bytes()))
    };
    chart.templates().filter_map(instrumented).collect()
}

struct Instrumenter<'a> {
    chart: &'a Chart,
    file: usize,
    template: &'a Template,
    /// A `define` cannot stand inside another, so they are gathered apart from the body.
    defines: String,
    body: String,
}

impl<'a> Instrumenter<'a> {
    fn new(chart: &'a Chart, file: usize, template: &'a Template) -> Self {
        Self {
            chart,
            file,
            template,
            defines: String::new(),
            body: String::new(),
        }
    }

    fn write(mut self) -> String {
        let template = self.template;
        self.body = self.mark(BRANCH, ROOT);
        let mut previous: Option<&TemplateAction> = None;
        for action in template.actions.iter().map(Some).chain([None]) {
            let before = previous.map_or(ROOT, |previous| previous.branch);
            let text = self.text(kept_between(&template.text, previous, action));
            // A brace that trimming left at the end must not touch those of the action.
            let gap = if text.ends_with('{') {
                self.mark(BRANCH, before)
            } else {
                String::new()
            };
            self.out(before).extend([text, gap]);
            if let Some(action) = action {
                let text = self.action(action);
                self.out(if action.role == ActionRole::End {
                    before
                } else {
                    action.branch
                })
                .push_str(&text);
            }
            previous = action;
        }
        let Self {
            mut defines,
            body,
            file,
            ..
        } = self;
        if self.chart.files[file].is_manifest() {
            _ = write!(defines, "{{{{ define \"{file}{SUFFIX}\" }}}}{body}{{{{ end }}}}");
            _ = writeln!(
                defines,
                "kind: {KIND}\ntext: \"{{{{ include \"{file}{SUFFIX}\" . | b64enc }}}}\""
            );
        }
        defines
    }

    fn out(&mut self, branch: usize) -> &mut String {
        if self.template.define_of(branch) == ROOT {
            &mut self.body
        } else {
            &mut self.defines
        }
    }

    fn mark(&self, letter: char, number: usize) -> String {
        format!("{MARK_START}{letter}{}:{number}{MARK_END}", self.file)
    }

    /// Each line gets a mark, as `indent` may come between the lines of a helper.
    fn text(&self, range: Range<usize>) -> String {
        let mut out = String::new();
        let mut at = range.start;
        for line in self.template.text[range].split_inclusive('\n') {
            out.extend([&self.mark(TEXT, at), line]);
            at += line.len();
        }
        out
    }

    /// Without trim marks, which have been applied.
    fn action(&self, action: &TemplateAction) -> String {
        let template = self.template;
        let plain = format!("{{{{ {} }}}}", &template.text[action.body.clone()]);
        let renamed = |name: Range<usize>| {
            let (head, tail) = (
                &template.text[action.body.start..name.end - 1],
                &template.text[name.end - 1..action.body.end],
            );
            format!("{{{{ {head}{SUFFIX}{tail} }}}}")
        };
        let words = template.words(action);
        match (action.role, &words[..]) {
            (_, []) => String::new(),
            (ActionRole::Silent | ActionRole::End, _) => plain,
            (ActionRole::Open, [_, name]) if template.branches[action.branch].keyword == Keyword::Define => {
                renamed(name.range()) + &self.mark(BRANCH, action.branch)
            }
            (ActionRole::Open, _) if template.branches[action.branch].keyword == Keyword::Block => {
                // A block defines a helper, which must not be defined again. Its call takes its place.
                let call = plain.replacen("block", "template", 1);
                format!("{}{call}{{{{ if false }}}}", self.mark(PRINT, action.range.start))
            }
            (ActionRole::Open, _) => plain + &self.mark(BRANCH, action.branch),
            (ActionRole::Print, _) => {
                let is_instrumented = |name: &str| !self.chart.defines(name).is_empty();
                match template
                    .plain_call(action)
                    .filter(|name| name.string().is_some_and(is_instrumented))
                {
                    Some(name) => self.mark(CALL, action.range.start) + &renamed(name.range()) + &self.mark(RETURN, 0),
                    None => self.mark(PRINT, action.range.start) + &plain,
                }
            }
        }
    }
}

/// The text between two actions that their trim marks leave.
pub fn kept_between(text: &str, before: Option<&TemplateAction>, after: Option<&TemplateAction>) -> Range<usize> {
    let mut range = before.map_or(0, |action| action.range.end)..after.map_or(text.len(), |action| action.range.start);
    if before.is_some_and(|action| action.trims_right) {
        range.start = range.end - text[range.clone()].trim_start_matches(TRIMMED).len();
    }
    if after.is_some_and(|action| action.trims_left) {
        range.end = range.start + text[range.clone()].trim_end_matches(TRIMMED).len();
    }
    range
}
