//! The text of one item, as a report shows it.

use std::ops::Range;

use crate::model::Path;
use crate::yaml::Node;
use crate::yaml::text::{indentation, is_blank, line_start, next_line};

/// The lines of an item, without any neighbour that shares them.
pub fn lines_of(text: &str, item: Range<usize>) -> Range<usize> {
    let before = text[..item.start].trim_end_matches([' ', '\t']);
    let after = text[item.end..].trim_start_matches([' ', '\t', ',']);
    let start = if before.is_empty() || before.ends_with('\n') {
        before.len()
    } else {
        item.start
    };
    let end = if after.starts_with(['\r', '\n', '#']) {
        next_line(text, item.end)
    } else {
        item.end
    };
    start..end
}

/// The same for the item at a path.
pub fn lines_at(text: &str, root: &Node, path: &Path) -> Range<usize> {
    let entry = path
        .0
        .split_last()
        .and_then(|(last, parent)| root.descendant(parent)?.child(last));
    entry.map_or(0..text.len(), |entry| lines_of(text, entry.start..entry.value.end))
}

/// An item that was cut out, without the blank and comment lines after it and without its last line break.
pub fn trimmed(text: &str, item: &Range<usize>, comments: &[Range<usize>]) -> Range<usize> {
    let mut own = &text[item.clone()];
    // Blank lines may be the end of such a scalar's value.
    let may_keep_blank_lines = own.contains("|+") || own.contains(">+");
    loop {
        own = own.strip_suffix('\n').unwrap_or(own);
        own = own.strip_suffix('\r').unwrap_or(own);
        let last = line_start(own, own.len());
        let first_word = item.start + last + indentation(&own[last..]);
        let is_comment = comments
            .binary_search_by_key(&first_word, |comment| comment.start)
            .is_ok();
        if last == 0 || !(is_comment || (is_blank(&own[last..]) && !may_keep_blank_lines)) {
            return item.start..item.start + own.len();
        }
        own = &own[..last];
    }
}
