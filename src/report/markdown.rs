//! The report as a pull-request comment. Text from manifests stands only in code blocks and `<code>`,
//! where it can neither format, link nor mention anyone.

use std::fmt::Write;

use super::change::why;
use super::text::Page;
use super::{Change, ChangeKind, Report, View, brief, escaped};
use crate::model::Finding;

/// GitHub refuses a comment of more than 65,536 characters.
pub(super) const LONGEST: usize = 60_000;

pub fn render(report: &Report, view: View) -> String {
    let mut out = format!("## lbfix\n\n{}.\n", report.summary(code));
    let mut findings: Vec<&Finding> = report.shown_findings(view).collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    section(&mut out, "Findings", findings.into_iter().map(finding));
    let table = if view.quiet {
        Vec::new()
    } else {
        report.hosts.as_markdown()
    };
    // The table gets no more than half of the comment.
    let fitting = table.iter().scan(out.len(), |length, line| {
        Some(*length + line.len()).inspect(|sum| *length = *sum)
    });
    let count = fitting.take_while(|length| *length <= LONGEST / 2).count();
    out.extend(table[..count].iter().map(String::as_str));
    if count < table.len() {
        out.push_str("\nThe other hosts did not fit in a comment; `lbfix --routes` lists them all.\n");
    }
    // What does not fit is left out, and that must not be a removal.
    let mut changes = report.shown_changes(view);
    changes.sort_by_key(|change| change.action != ChangeKind::Removed);
    section(&mut out, "Changes", changes.into_iter().map(change));
    if report.names_files(view) {
        let file = |(file, tally): (&str, String)| format!("- {}: {tally}\n", code(file));
        section(&mut out, "Files", brief::by_file(&report.changes).into_iter().map(file));
    }
    out
}

fn section(out: &mut String, title: &str, entries: impl ExactSizeIterator<Item = String>) {
    let mut omitted = entries.len();
    if omitted > 0 {
        _ = write!(out, "\n### {title}\n");
    }
    for entry in entries {
        if out.len() + entry.len() <= LONGEST {
            out.extend(["\n", &entry]);
            omitted -= 1;
        }
    }
    if omitted > 0 {
        _ = write!(
            out,
            "\n{omitted} more did not fit in a comment; the text and JSON reports have them all.\n"
        );
    }
}

fn finding(finding: &Finding) -> String {
    let mut page = Page::new(false);
    page.finding(finding);
    format!(
        "**{}** `{}`\n\n{}",
        finding.severity.name(),
        finding.code.name,
        fenced("text", &page.text)
    )
}

fn change(change: &Change) -> String {
    let object = code(&change.object.to_string());
    let place = code(&change.location.to_string());
    let why = code(&why(&change.reasons));
    let diff = fenced("diff", &change.diff());
    let action = change.action.name();
    format!("<details>\n<summary>{object} {action}, {place}</summary>\n<p>{why}</p>\n\n{diff}\n</details>\n")
}

pub(super) fn code(text: &str) -> String {
    let entity = |c: char| {
        if "<>&\"`*_[]@|\\".contains(c) {
            format!("&#{};", u32::from(c))
        } else {
            c.to_string()
        }
    };
    format!("<code>{}</code>", escaped(text).chars().map(entity).collect::<String>())
}

/// The fence is longer than any run of backticks in the text, so the text cannot close it.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}
