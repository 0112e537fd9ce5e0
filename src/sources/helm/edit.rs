//! Edits of a chart's files, and what stands in the way of one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::chart::{Chart, Spot};
use super::program::Replaced;

#[derive(Clone, Debug)]
pub struct TemplateEdit {
    pub file: usize,
    pub range: Range<usize>,
    pub text: String,
    /// What an insertion adds. Insertions at one place stand side by side if they add different things.
    pub subject: String,
    /// Whether the subject says all, as for a list's item. Two texts for it then differ only in manner.
    pub is_all_subject: bool,
    /// Of those, the more deeply indented comes first.
    pub column: usize,
    /// The map that it adds a key to, if any place in that map would do.
    pub map: Option<Spot>,
}

impl PartialEq for TemplateEdit {
    fn eq(&self, other: &Self) -> bool {
        (self.file, &self.range, &self.subject) == (other.file, &other.range, &other.subject)
            && (self.is_all_subject || self.text == other.text)
    }
}

impl TemplateEdit {
    pub fn new(file: usize, range: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            file,
            range,
            text: text.into(),
            subject: String::new(),
            is_all_subject: false,
            column: 0,
            map: None,
        }
    }

    pub fn spot(&self) -> Spot {
        Spot {
            file: self.file,
            at: self.range.start,
        }
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.range, &other.range);
        let are_rivals = a == b && self.subject == other.subject;
        self.file == other.file && self != other && (are_rivals || (a.start < b.end && b.start < a.end))
    }
}

/// Why an edit cannot be made.
#[derive(Clone, Debug)]
pub struct Obstacle {
    /// None if it is the object as a whole.
    pub at: Option<Spot>,
    pub problem: String,
    /// A better way out than to make the change by hand.
    pub advice: Option<String>,
}

impl Obstacle {
    pub fn new(at: impl Into<Option<Spot>>, problem: impl Into<String>) -> Self {
        Self {
            at: at.into(),
            problem: problem.into(),
            advice: None,
        }
    }

    pub fn advice(self, advice: impl Into<String>) -> Self {
        Self {
            advice: Some(advice.into()),
            ..self
        }
    }
}

/// In the order of the text, and each once.
pub fn arranged<'e>(edits: impl IntoIterator<Item = &'e TemplateEdit>) -> Vec<&'e TemplateEdit> {
    let mut all: Vec<&TemplateEdit> = edits.into_iter().collect();
    all.sort_by_key(|edit| (edit.spot(), edit.range.end, Reverse(edit.column)));
    let mut kept: Vec<&TemplateEdit> = Vec::new();
    for edit in all {
        if !kept
            .iter()
            .rev()
            .take_while(|earlier| earlier.spot() == edit.spot())
            .any(|earlier| *earlier == edit)
        {
            kept.push(edit);
        }
    }
    kept
}

/// A part of a file's text with the edits that lie in it, which must not clash.
pub fn applied<'e>(text: &str, part: Range<usize>, edits: impl IntoIterator<Item = &'e TemplateEdit>) -> String {
    let mut out = String::new();
    let mut copied = part.start;
    for edit in arranged(edits) {
        if copied <= edit.range.start && edit.range.end <= part.end {
            out.extend([&text[copied..edit.range.start], &edit.text]);
            copied = edit.range.end;
        }
    }
    out + &text[copied..part.end]
}

/// The new text of each file that changes.
pub fn new_texts<'e>(chart: &Chart, edits: impl IntoIterator<Item = &'e TemplateEdit>) -> BTreeMap<usize, String> {
    let mut by_file = BTreeMap::<usize, Vec<&TemplateEdit>>::new();
    for edit in edits {
        by_file.entry(edit.file).or_default().push(edit);
    }
    let new_text = |(file, edits): (usize, Vec<&TemplateEdit>)| {
        let text = chart.files[file].text();
        (file, applied(text, 0..text.len(), edits))
    };
    by_file.into_iter().map(new_text).collect()
}

pub fn replaced<'e>(chart: &Chart, edits: impl IntoIterator<Item = &'e TemplateEdit>) -> Replaced {
    let encoded = |(file, text): (usize, String)| {
        let file = &chart.files[file];
        (file.path.clone(), file.encoding.encode(&text).into_owned())
    };
    new_texts(chart, edits).into_iter().map(encoded).collect()
}
