//! Line diffs.

use std::borrow::Cow;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::without_controls;
use crate::secrets::credentials;

const CONTEXT: usize = 3;

/// The lines that a hunk covers on each side.
pub struct Extent {
    old: Range<usize>,
    new: Range<usize>,
}

impl Extent {
    /// The `@@` line, for texts that start on these lines of their files.
    pub fn header(&self, old_line: usize, new_line: usize) -> String {
        let span = |lines: &Range<usize>, first: usize| {
            format!(
                "{},{}",
                (first + lines.start).saturating_sub(usize::from(lines.is_empty())),
                lines.len()
            )
        };
        format!("@@ -{} +{} @@", span(&self.old, old_line), span(&self.new, new_line))
    }
}

pub struct Hunk<'t> {
    pub extent: Extent,
    /// Each line with its sign and its line break.
    pub lines: Vec<(u8, &'t [u8])>,
}

pub fn hunks<'t>(old: &'t [u8], new: &'t [u8]) -> Vec<Hunk<'t>> {
    hunks_with(CONTEXT, old, new)
}

fn hunks_with<'t>(context: usize, old: &'t [u8], new: &'t [u8]) -> Vec<Hunk<'t>> {
    let lines = |text: &'t [u8]| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>();
    let old = lines(old);
    let new = lines(new);
    let groups = similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), context);
    // Positions are counted here: an operation's index on the side that it does not touch is only approximate.
    let mut growth = 0;
    let hunk = |group: Vec<similar::DiffOp>| {
        let start = group
            .iter()
            .find(|op| op.tag() != DiffTag::Insert)
            .map_or(0, |op| op.old_range().start);
        let new_start = start.saturating_add_signed(growth);
        let mut hunk = Hunk {
            extent: Extent {
                old: start..start,
                new: new_start..new_start,
            },
            lines: Vec::new(),
        };
        for (tag, old_range, new_range) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            hunk.extent.old.end += old_range.len();
            hunk.extent.new.end += new_range.len();
            let sign = if tag == DiffTag::Equal { b' ' } else { b'-' };
            hunk.lines.extend(old[old_range].iter().map(|&line| (sign, line)));
            hunk.lines.extend(
                new[new_range]
                    .iter()
                    .filter(|_| tag != DiffTag::Equal)
                    .map(|&line| (b'+', line)),
            );
        }
        growth += hunk.extent.new.len().cast_signed() - hunk.extent.old.len().cast_signed();
        hunk
    };
    groups.into_iter().map(hunk).collect()
}

/// The diff that reports show, for texts that start on these lines of their files.
pub fn shown(before: &str, after: &str, old_line: usize, new_line: usize) -> String {
    shown_with(CONTEXT, before, after, old_line, new_line)
}

/// The same without the lines around those that change.
pub fn shown_alone(before: &str, after: &str, old_line: usize, new_line: usize) -> String {
    shown_with(0, before, after, old_line, new_line)
}

fn shown_with(context: usize, before: &str, after: &str, old_line: usize, new_line: usize) -> String {
    let [before, after] = [before, after].map(|text| match text {
        _ if text.is_empty() || text.ends_with('\n') => Cow::Borrowed(text),
        _ => Cow::Owned([text, "\n"].concat()),
    });
    // The texts are compared as they are, so that a line which changes only in its credential still shows.
    let masked = [&before, &after].map(|text| credentials::masked(text, &credentials::in_source(text)));
    let [old_lines, new_lines] = [&masked[0], &masked[1]].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut shown = String::new();
    for Hunk { extent, lines } in hunks_with(context, before.as_bytes(), after.as_bytes()) {
        let header = extent.header(old_line, new_line);
        shown.reserve(header.len() + 1 + lines.iter().map(|(_, line)| 1 + line.len()).sum::<usize>());
        shown.extend([&header, "\n"]);
        let mut old = old_lines.iter().skip(extent.old.start);
        let mut new = new_lines.iter().skip(extent.new.start);
        for (sign, _) in lines {
            let line = match sign {
                b'-' => old.next(),
                b'+' => new.next(),
                _ => old.next().and(new.next()),
            };
            shown.push(char::from(sign));
            shown.extend([
                &*without_controls(line.map_or("", |line| line.trim_end_matches(['\r', '\n']))),
                "\n",
            ]);
        }
    }
    shown
}
