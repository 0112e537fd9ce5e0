//! Decides where comments go when the field they describe moves or disappears.

use std::ops::Range;

use super::splicer::Splicer;
use crate::yaml::text::{indentation, is_blank, is_comment, line_start, next_line, push_spaces};
use crate::yaml::tree::Entry;

impl<'a> Splicer<'a> {
    pub(super) fn claim(&mut self, moved: &Range<usize>) {
        for comment in self.spans.comments_in(moved.clone()) {
            self.claims.claim(comment.start, moved);
        }
    }

    /// The comments in text that is going away, less those that a move takes along.
    pub(super) fn orphans(&mut self, range: Range<usize>) -> Vec<Range<usize>> {
        let comments = self.spans.comments_in(range).iter();
        comments
            .filter(|comment| self.claims.stays(comment.start))
            .cloned()
            .collect()
    }

    pub(super) fn comment_lines(&self, comments: &[Range<usize>], column: usize, out: &mut String) {
        for comment in comments {
            push_spaces(out, column);
            out.extend([&self.text[comment.clone()], self.style.newline]);
        }
    }

    /// Writes the blank and comment lines between two entries, less the comments that move.
    pub(super) fn gap(&mut self, range: Range<usize>, out: &mut String) {
        if range.is_empty() {
            return;
        }
        let mut from = range.start;
        for comment in self.spans.comments_in(range.clone()) {
            if !self.claims.stays(comment.start) {
                out.push_str(&self.text[from..line_start(self.text, comment.start).max(from)]);
                from = next_line(self.text, comment.start).min(range.end);
            }
        }
        out.push_str(&self.text[from..range.end]);
    }

    /// The start of the comment lines directly above an entry that begins its line.
    pub(super) fn head_start(&self, entry: &Entry, floor: usize) -> usize {
        let mut start = line_start(self.text, entry.start);
        if !is_blank(&self.text[start..entry.start]) {
            return entry.start;
        }
        while start > floor {
            let above = line_start(self.text, start - 1);
            if above < floor || !is_comment(&self.text[above..start]) {
                break;
            }
            start = above;
        }
        start
    }

    /// Where a block entry's lines end. Comments below it that are indented further still belong to it.
    pub(super) fn entry_end(&self, entry: &Entry, column: usize) -> usize {
        let mut end = next_line(self.text, entry.value.end.max(entry.mark));
        let below = &self.text.as_bytes()[end..];
        if below
            .iter()
            .find(|&&byte| byte != b' ')
            .is_none_or(|&byte| byte > b' ' && byte != b'#')
        {
            return end;
        }
        let mut at = end;
        for line in self.text[end..].split_inclusive('\n') {
            at += line.len();
            if is_comment(line) && indentation(line) > column {
                end = at;
            } else if !is_blank(line) {
                break;
            }
        }
        end
    }
}
