//! Keeps the report of a whole repository readable.

use std::collections::HashMap;

use super::{Change, ChangeKind};
use crate::model::Finding;
use crate::wording::listed;

/// Changes that take more lines than this are listed by file.
const MOST_CHANGE_LINES: usize = 200;
/// What a change takes besides its diff and its reasons.
const HEADING_LINES: usize = 5;
/// Further kinds of finding with one code get one line each.
const MOST_IN_FULL: usize = 6;

pub fn are_too_long(changes: &[&Change]) -> bool {
    let mut totals = changes.iter().scan(0, |lines, change| {
        *lines += HEADING_LINES + change.reasons.len() + change.diff().lines().count();
        Some(*lines)
    });
    totals.any(|lines| lines > MOST_CHANGE_LINES)
}

/// Each file with what happens in it, as in `2 changed and 1 added (ingress-v1 and rbac)`.
pub fn by_file(changes: &[Change]) -> Vec<(&str, String)> {
    let mut files: Vec<_> = changes
        .chunk_by(|one, other| one.location.file == other.location.file)
        .collect();
    files.sort_by_key(|changes| &changes[0].location.file);
    files
        .into_iter()
        .map(|changes| (changes[0].location.file.as_str(), tally(changes)))
        .collect()
}

fn tally(changes: &[Change]) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let counts =
        [ChangeKind::Changed, ChangeKind::Added, ChangeKind::Removed].map(|action| (count(action), action.name()));
    let mut overlays: Vec<&str> = changes
        .iter()
        .flat_map(|change| &change.reasons)
        .map(|(overlay, _)| *overlay)
        .collect();
    overlays.sort_unstable();
    overlays.dedup();
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("{count} {name}"));
    format!("{} ({})", listed(counts), listed(overlays))
}

/// Findings that say the same thing.
pub struct FindingGroup<'r> {
    pub first: &'r Finding,
    pub repeats: Vec<&'r Finding>,
    pub is_in_full: bool,
    /// If they are together for keeping hosts in place for this cause, whatever each says.
    pub cause: Option<&'r str>,
}

/// The gravest come last, and those of one code together.
pub fn grouped<'r>(findings: impl Iterator<Item = &'r Finding>, is_by_cause: bool) -> Vec<FindingGroup<'r>> {
    let mut groups: Vec<FindingGroup> = Vec::new();
    let mut numbers = HashMap::<_, usize>::new();
    // For each code: where it first appears, and how many groups it has.
    let mut codes = HashMap::<_, (usize, usize)>::new();
    for finding in findings {
        let key = (finding.severity.name(), finding.code.name);
        let cause = finding
            .traffic
            .as_ref()
            .and_then(|traffic| traffic.cause.as_deref())
            .filter(|_| is_by_cause);
        let words = cause.map_or((finding.message.as_str(), finding.help.as_str()), |cause| (cause, ""));
        match numbers.get(&(key, words)) {
            Some(&number) => groups[number].repeats.push(finding),
            None => {
                numbers.insert((key, words), groups.len());
                let (_, count) = codes.entry(key).or_insert((groups.len(), 0));
                *count += 1;
                groups.push(FindingGroup {
                    first: finding,
                    repeats: Vec::new(),
                    is_in_full: *count <= MOST_IN_FULL || cause.is_some(),
                    cause,
                });
            }
        }
    }
    groups.sort_by_key(|FindingGroup { first, .. }| (first.rank(), codes[&(first.severity.name(), first.code.name)].0));
    groups
}
