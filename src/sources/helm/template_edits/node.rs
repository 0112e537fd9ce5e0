//! A key or a dash that is written in a template, and the lines that belong to it.

use std::ops::Range;

use crate::sources::helm::chart::{Chart, Spot};
use crate::sources::helm::edit::{TemplateEdit, applied};
use crate::sources::helm::template::{
    ActionRole, Keyword, OutlineItem, OutlineLabel, TRIMMED, Template, TemplateAction,
};
use crate::yaml::text::{indentation, is_blank, is_comment, line_break, spaces};

#[derive(Clone, Copy)]
pub struct TemplateNode<'a> {
    pub file: usize,
    pub template: &'a Template,
    /// Its position in the template's outline.
    pub number: usize,
}

impl<'a> TemplateNode<'a> {
    pub fn all(file: usize, template: &'a Template) -> impl Iterator<Item = Self> {
        (0..template.outline.items.len()).map(move |number| Self { file, template, number })
    }

    pub fn item(self) -> &'a OutlineItem {
        &self.template.outline.items[self.number]
    }

    pub fn other(self, number: usize) -> Self {
        Self { number, ..self }
    }

    pub fn spot(self) -> Spot {
        Spot {
            file: self.file,
            at: self.item().at,
        }
    }

    pub fn branch(self) -> usize {
        self.template.branch_at(self.item().at)
    }

    pub fn column(self) -> usize {
        self.item().column.unwrap_or(0)
    }

    pub fn newline(self) -> &'static str {
        line_break(&self.template.text[self.line(self.item().line)])
            .or_else(|| line_break(&self.template.text))
            .unwrap_or("\n")
    }

    pub fn line(self, number: usize) -> Range<usize> {
        self.template.outline.lines[number].range.clone()
    }

    /// The actions from its key or dash to the end of that line.
    pub fn line_actions(self) -> &'a [TemplateAction] {
        self.template
            .actions_in(self.item().at..self.line(self.item().line).end)
    }

    /// What stands before it on its line.
    pub fn lead(self) -> &'a str {
        &self.template.text[self.line(self.item().line).start..self.item().at]
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.template
            .outline
            .children(self.number)
            .map(move |number| self.other(number))
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.template
            .outline
            .descendants(self.number)
            .map(move |number| self.other(number))
    }

    /// Those with its parent that can render together with that, itself among them.
    pub fn siblings(self) -> Vec<Self> {
        let outline = &self.template.outline;
        if let Some(parent) = self.item().parent {
            return self.other(parent).children().collect();
        }
        let define = self.template.define_of(self.branch());
        let all = outline
            .items_in(outline.document_at(self.item().at))
            .map(|number| self.other(number));
        all.filter(|other| other.item().parent.is_none() && self.template.define_of(other.branch()) == define)
            .collect()
    }

    /// All that is written in the helpers that its line calls.
    pub fn helper_nodes(self, chart: &'a Chart) -> impl Iterator<Item = Self> {
        let calls = self
            .template
            .actions_in(self.line(self.item().line))
            .iter()
            .flat_map(|action| self.template.calls(action));
        let defines = calls.flat_map(|name| chart.defines(name));
        defines
            .filter_map(|&(file, branch)| Some((file, chart.template(file)?, branch)))
            .flat_map(|(file, template, branch)| {
                let numbers = template.outline.items_in(template.branches[branch].range.clone());
                numbers.map(move |number| Self { file, template, number })
            })
    }

    /// What follows it on its line, without quotes or a comment.
    pub fn scalar(self) -> &'a str {
        let rest = &self.template.text[self.item().mark..self.line(self.item().line).end];
        rest.split(" #").next().unwrap_or(rest).trim().trim_matches(['"', '\''])
    }

    /// Where its last line ends, with the `end` of each block that opens inside it. None if its lines do not all lie in
    /// its own branch.
    pub fn end(self) -> Option<usize> {
        self.end_in(self.branch())
    }

    /// The same, up to the end of the blocks that lie between it and an outer branch.
    pub fn end_in(self, branch: usize) -> Option<usize> {
        let Template { outline, .. } = self.template;
        let last = outline.items[self.item().last].line;
        for (number, line) in outline.lines.iter().enumerate().skip(last) {
            let is_foreign = line
                .content
                .is_some_and(|content| !is_comment(&self.template.text[content..]));
            let reached = self.template.branch_at(line.range.end);
            if (number > last && is_foreign) || !self.template.is_within(reached, branch) {
                return None;
            } else if reached == branch {
                return Some(line.range.end);
            }
        }
        None
    }

    /// From its colon or dash to its end, without the last line break.
    pub fn value(self) -> Option<Range<usize>> {
        Some(self.item().mark..self.template.text[..self.end()?].trim_end_matches(['\r', '\n']).len())
    }

    /// The blocks between it and an outer branch, from the innermost.
    pub fn blocks_up_to(self, outer: usize) -> impl Iterator<Item = usize> {
        self.template
            .around(self.branch())
            .take_while(move |&branch| !self.template.is_within(outer, branch))
    }

    /// The line of an action, if nothing else stands on it.
    pub fn line_of_its_own(self, action: usize) -> Option<Range<usize>> {
        let action = self.template.actions.get(action)?;
        let line = self.line(self.template.outline.line_at(action.range.start));
        (self.template.text[line.clone()].trim_matches(TRIMMED).len() == action.range.len()).then_some(line)
    }

    /// Whole lines, widened by each `if` or `with` that holds nothing else.
    pub fn with_empty_blocks(self, mut lines: Range<usize>) -> Range<usize> {
        let text = &self.template.text;
        for number in self.template.around(self.template.branch_at(lines.start)) {
            let branch = &self.template.branches[number];
            let is_alone = matches!(branch.keyword, Keyword::If | Keyword::With)
                && branch.previous.is_none()
                && self.template.actions[branch.closer].role == ActionRole::End;
            match (self.line_of_its_own(branch.opener), self.line_of_its_own(branch.closer)) {
                (Some(opener), Some(closer))
                    if is_alone
                        && text.get(opener.end..lines.start).is_some_and(is_blank)
                        && text.get(lines.end..closer.start).is_some_and(is_blank) =>
                {
                    lines = opener.start..closer.end;
                }
                _ => break,
            }
        }
        lines
    }

    /// Puts an entry in front of it, and of the comments above it. `text` starts and ends within a line.
    pub fn insert_before(self, subject: &str, text: &str) -> TemplateEdit {
        let is_comment_line = |&number: &usize| is_comment(&self.template.text[self.line(number)]);
        let first_comment = (0..self.item().line).rev().take_while(is_comment_line).last();
        match first_comment.map(|number| self.line(number).start) {
            Some(start) if is_blank(self.lead()) && !self.template.trims_into(start) => {
                self.insert_lines(start, self.column(), subject, text)
            }
            _ if text.starts_with("{{") && is_blank(self.lead()) => {
                self.insert_lines(self.item().at - self.lead().len(), self.column(), subject, text)
            }
            _ => {
                let text = [text, self.newline(), &spaces(self.column())].concat();
                self.insertion(self.item().at, self.column(), subject, text)
            }
        }
    }

    /// Puts an entry on lines of its own, at the start of a line or the end of the file.
    pub fn insert_lines(self, at: usize, column: usize, subject: &str, text: &str) -> TemplateEdit {
        let parts = match at == 0 || self.template.text[..at].ends_with('\n') {
            true => [&spaces(column), text, self.newline()],
            false => [self.newline(), &spaces(column), text],
        };
        self.insertion(at, column, subject, parts.concat())
    }

    fn insertion(self, at: usize, column: usize, subject: &str, text: String) -> TemplateEdit {
        TemplateEdit {
            subject: subject.to_owned(),
            column,
            ..TemplateEdit::new(self.file, at..at, text)
        }
    }
}

/// A value's text with all but its first line moved sideways, and each `indent` changed to match.
/// None if a helper's own text decides the indentation of a line.
pub fn shifted(value: &str, by: isize) -> Option<String> {
    let template = Template::new(value.to_owned())?;
    if by == 0 {
        return Some(template.text);
    }
    let mut edits = Vec::new();
    for action in &template.actions {
        if let Some((_, number, width)) = template.indenter(action) {
            edits.push(TemplateEdit::new(
                0,
                number.range(),
                width.checked_add_signed(by)?.to_string(),
            ));
        }
    }
    for line in template
        .outline
        .lines
        .iter()
        .skip(1)
        .filter(|line| !is_blank(&value[line.range.clone()]))
    {
        let depth = indentation(&value[line.range.clone()]);
        let first = template.action_at(line.range.start + depth);
        let is_indented_by_action =
            first.is_some_and(|action| !action.trims_left && template.indenter(action).is_some());
        let item = line.content.and_then(|content| template.outline.item_at(content));
        if item
            .map(|item| &template.outline.items[item])
            .is_some_and(|item| item.label == OutlineLabel::Printed && item.column.is_none())
        {
            return None;
        }
        // An action at the margin stays there.
        if !is_indented_by_action && (depth > 0 || first.is_none()) {
            let depth_now = if first.is_some() {
                depth.saturating_add_signed(by)
            } else {
                depth.checked_add_signed(by)?
            };
            edits.push(TemplateEdit::new(
                0,
                line.range.start..line.range.start + depth,
                spaces(depth_now),
            ));
        }
    }
    Some(applied(value, 0..value.len(), &edits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_moves_text_and_the_numbers_of_indent() {
        let value =
            "\n    a: 1\n{{- if .b }}\n{{ toYaml .b | indent 4 }}\n{{- end }}\n    {{- include \"c\" . | nindent 4 }}";
        let moved =
            "\n  a: 1\n{{- if .b }}\n{{ toYaml .b | indent 2 }}\n{{- end }}\n  {{- include \"c\" . | nindent 2 }}";
        assert_eq!(shifted(value, -2).unwrap(), moved);
    }

    #[test]
    fn a_helper_that_indents_itself_cannot_be_moved() {
        assert_eq!(shifted("\n{{ include \"c\" . }}", 2), None);
    }
}
