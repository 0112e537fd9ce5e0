//! A Go template: its actions, the branches that they open, and the YAML that its text spells out.

mod expression;
mod lex;
mod outline;
mod pipeline;

use std::iter::successors;
use std::ops::{Deref, Range};

pub use expression::{Expression, Statement};
use lex::Braces;
pub use lex::{ActionWord, TRIMMED};
pub use outline::{Outline, OutlineItem, OutlineLabel};

/// The branch that is the whole file.
pub const ROOT: usize = 0;
/// A template with blocks nested deeper is not read.
const DEEPEST: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ActionRole {
    Print,
    /// A comment, an assignment, `break` or `continue`.
    Silent,
    /// Opens a branch, as `if` and `else` do.
    Open,
    End,
}

#[derive(Debug)]
pub struct TemplateAction {
    braces: Braces,
    pub role: ActionRole,
    /// The branch in force after it.
    pub branch: usize,
}

impl Deref for TemplateAction {
    type Target = Braces;

    fn deref(&self) -> &Braces {
        &self.braces
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keyword {
    File,
    If,
    With,
    Range,
    /// With no condition of its own.
    Else,
    Define,
    Block,
}

#[derive(Debug)]
pub struct Branch {
    pub keyword: Keyword,
    pub parent: usize,
    /// The branch before it, if it starts with `else`.
    pub previous: Option<usize>,
    /// The first branch of its block.
    pub first: usize,
    /// The actions on each side of it.
    pub opener: usize,
    pub closer: usize,
    /// The text between those.
    pub range: Range<usize>,
}

pub struct Template {
    pub text: String,
    pub actions: Vec<TemplateAction>,
    pub branches: Vec<Branch>,
    pub outline: Outline,
}

impl Template {
    /// None if its actions or blocks do not close.
    pub fn new(text: String) -> Option<Self> {
        let whole = 0..usize::MAX;
        let file = Branch {
            keyword: Keyword::File,
            parent: ROOT,
            previous: None,
            first: ROOT,
            opener: 0,
            closer: 0,
            range: whole,
        };
        let mut branches = vec![file];
        let mut actions = Vec::new();
        let mut open = Vec::new();
        for (number, braces) in lex::actions(&text)?.into_iter().enumerate() {
            let words: Vec<&str> = lex::words(&text, braces.body.clone())
                .iter()
                .map(|word| word.text)
                .collect();
            let previous = if matches!(words[..], ["else" | "end", ..]) {
                Some(open.pop()?)
            } else {
                None
            };
            if let Some(closed) = previous.and_then(|closed: usize| branches.get_mut(closed)) {
                (closed.closer, closed.range.end) = (number, braces.range.start);
            }
            let keyword = keyword_of(&words);
            if let Some(keyword) = keyword {
                let parent = open.last().copied().unwrap_or(ROOT);
                let first = previous.map_or(branches.len(), |previous| branches[previous].first);
                let range = braces.range.end..text.len();
                open.push(branches.len());
                branches.push(Branch {
                    keyword,
                    parent,
                    previous,
                    first,
                    opener: number,
                    closer: number,
                    range,
                });
            }
            let role = match words[..] {
                _ if open.len() > DEEPEST => return None,
                _ if keyword.is_some() => ActionRole::Open,
                ["end", ..] => ActionRole::End,
                [] | ["break" | "continue"] | [_, ":=" | "=", ..] => ActionRole::Silent,
                _ => ActionRole::Print,
            };
            actions.push(TemplateAction {
                braces,
                role,
                branch: open.last().copied().unwrap_or(ROOT),
            });
        }
        let mut template = open.is_empty().then(|| Self {
            text,
            actions,
            branches,
            outline: Outline::default(),
        })?;
        template.outline = Outline::of(&template);
        Some(template)
    }

    pub fn words(&self, action: &TemplateAction) -> Vec<ActionWord<'_>> {
        lex::words(&self.text, action.body.clone())
    }

    /// The actions that start in a range.
    pub fn actions_in(&self, range: Range<usize>) -> &[TemplateAction] {
        let from = self.actions.partition_point(|action| action.range.start < range.start);
        let to = self.actions.partition_point(|action| action.range.start < range.end);
        &self.actions[from..to.max(from)]
    }

    /// The text between the actions in a range, each piece without the space around it.
    pub fn texts_in(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let actions = self.actions_in(range.clone());
        let starts = [range.start]
            .into_iter()
            .chain(actions.iter().map(|action| action.range.end));
        let ends = actions.iter().map(|action| action.range.start).chain([range.end]);
        starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| {
            let start = end - self.text[start..end].trim_start_matches(TRIMMED).len();
            start..start + self.text[start..end].trim_end_matches(TRIMMED).len()
        })
    }

    pub fn action_at(&self, at: usize) -> Option<&TemplateAction> {
        self.actions_in(at..at + 1).first()
    }

    /// The last action that ends at or before an offset.
    pub fn action_before(&self, at: usize) -> Option<&TemplateAction> {
        self.actions[..self.actions.partition_point(|action| action.range.end <= at)].last()
    }

    pub fn branch_at(&self, at: usize) -> usize {
        self.action_before(at).map_or(ROOT, |action| action.branch)
    }

    /// The branch itself, and then those around it. The file is not among them.
    pub fn around(&self, branch: usize) -> impl Iterator<Item = usize> {
        successors(Some(branch), |&inner| Some(self.branches[inner].parent)).take_while(|&branch| branch != ROOT)
    }

    /// The branches before it in its block, from the last to the first.
    pub fn earlier(&self, branch: usize) -> impl Iterator<Item = usize> {
        successors(self.branches[branch].previous, |&earlier| {
            self.branches[earlier].previous
        })
    }

    pub fn is_within(&self, inner: usize, outer: usize) -> bool {
        let (inner, outer) = (&self.branches[inner].range, &self.branches[outer].range);
        outer.start <= inner.start && inner.end <= outer.end
    }

    /// Whether the two are different branches of one block.
    pub fn are_alternatives(&self, one: usize, other: usize) -> bool {
        one != other && self.branches[one].first == self.branches[other].first
    }

    /// Whether the two are branches of one block, as `if` and `else` are, or lie within such branches.
    pub fn are_exclusive(&self, one: usize, other: usize) -> bool {
        self.around(one)
            .any(|a| self.around(other).any(|b| self.are_alternatives(a, b)))
    }

    /// The branch that gave the dot its value.
    pub fn dot_of(&self, branch: usize) -> usize {
        let sets_dot = |&branch: &usize| !matches!(self.branches[branch].keyword, Keyword::If | Keyword::Else);
        self.around(branch).find(sets_dot).unwrap_or(ROOT)
    }

    /// The `define` that holds a branch, or else the file.
    pub fn define_of(&self, branch: usize) -> usize {
        self.around(branch)
            .find(|&branch| self.branches[branch].keyword == Keyword::Define)
            .unwrap_or(ROOT)
    }

    /// Each `define` by its name.
    pub fn defines(&self) -> impl Iterator<Item = (&str, usize)> {
        let defines = self
            .branches
            .iter()
            .enumerate()
            .filter(|(_, branch)| branch.keyword == Keyword::Define);
        defines
            .filter_map(|(number, branch)| Some((self.words(&self.actions[branch.opener]).get(1)?.string()?, number)))
    }

    /// What a branch tests, without its keywords and variables. Empty for a plain `else`.
    pub fn condition(&self, branch: usize) -> &str {
        let opener = &self.actions[self.branches[branch].opener];
        let words = self.words(opener);
        let keywords = words
            .iter()
            .take_while(|word| matches!(word.text, "else" | "if" | "with" | "range"))
            .count();
        let first = words
            .iter()
            .position(|word| word.text == ":=")
            .map_or(keywords, |sign| sign + 1);
        words.get(first).map_or("", |word| &self.text[word.at..opener.body.end])
    }

    /// Whether a `-}}` would swallow the indentation of a line that is put at this offset.
    pub fn trims_into(&self, at: usize) -> bool {
        let is_next = |action: &TemplateAction| self.text[action.range.end..at].trim_matches(TRIMMED).is_empty();
        self.action_before(at)
            .is_some_and(|action| action.trims_right && is_next(action))
    }
}

fn keyword_of(words: &[&str]) -> Option<Keyword> {
    Some(match words {
        ["if", ..] | ["else", "if", ..] => Keyword::If,
        ["with", ..] | ["else", "with", ..] => Keyword::With,
        ["else", ..] => Keyword::Else,
        ["range", ..] => Keyword::Range,
        ["define", ..] => Keyword::Define,
        ["block", ..] => Keyword::Block,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_which_branches_exclude_each_other() {
        let text = "{{ if .a }}A{{ range $x := .b }}B{{ end }}{{ else if .c }}C{{ else }}D{{ end }}E";
        let template = Template::new(text.to_owned()).unwrap();
        let [a, b, c, d, e] = ['A', 'B', 'C', 'D', 'E'].map(|mark| template.branch_at(text.find(mark).unwrap()));
        assert!(template.is_within(b, a) && !template.is_within(c, a) && e == ROOT);
        assert!(template.are_exclusive(b, d) && !template.are_exclusive(a, b) && !template.are_exclusive(a, e));
        assert_eq!([b, c, d].map(|branch| template.condition(branch)), [".b", ".c", ""]);
        assert_eq!([b, c].map(|branch| template.dot_of(branch)), [b, ROOT]);
    }

    #[test]
    fn blocks_must_close() {
        for text in ["{{ if .a }}", "{{ end }}", "{{ else }}"] {
            assert!(Template::new(text.to_owned()).is_none(), "{text}");
        }
    }
}
