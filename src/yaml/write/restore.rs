//! Gives a spliced document back the odd line breaks and the tabs that the splicer was not shown.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag};

use crate::yaml::text::is_blank;

/// `shown` is `written` with other white space at the same offsets, and `spliced` is an edit of `shown`.
pub fn restore(written: &str, shown: &str, spliced: &str, newline: &str) -> String {
    let old: Vec<&str> = shown.split_inclusive('\n').collect();
    let new: Vec<&str> = spliced.split_inclusive('\n').collect();
    let mut originals = Vec::with_capacity(old.len());
    // What each spelling of a line's end first stood for, for the lines that were edited or moved.
    let mut ends = HashMap::from([(newline, newline)]);
    let mut rest = written;
    for line in &old {
        let (original, after) = rest.split_at(line.len());
        let (content, end) = split_end(line);
        ends.entry(end).or_insert(&original[content.len()..]);
        originals.push(original);
        rest = after;
    }

    let mut out = String::with_capacity(spliced.len());
    let mut follows_edit = false;
    for (tag, old_lines, new_lines) in similar::capture_diff_slices(Algorithm::Myers, &old, &new)
        .iter()
        .map(|op| op.as_tag_tuple())
    {
        if tag != DiffTag::Equal {
            for (content, end) in new[new_lines].iter().map(|line| split_end(line)) {
                out.extend([content, ends.get(end).copied().unwrap_or(end)]);
            }
            follows_edit = true;
            continue;
        }
        for (line, original) in old[old_lines.clone()].iter().zip(&originals[old_lines]) {
            // Whether a tab may start a line depends on the token above it.
            let shown_part = if follows_edit { split_end(line).0 } else { "" };
            out.extend([shown_part, &original[shown_part.len()..]]);
            follows_edit &= is_blank(line);
        }
    }
    out
}

fn split_end(line: &str) -> (&str, &str) {
    line.split_at(line.trim_end_matches(['\r', '\n']).len())
}
