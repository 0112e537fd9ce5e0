//! The report for a terminal, in the manner of a compiler.

use std::collections::BTreeSet;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::brief::{self, FindingGroup};
use super::change::why;
use super::{Change, ChangeKind, Report, Verdict, View, escaped};
use crate::model::{Finding, Location, Severity, code};
use crate::wording::{listed_up_to, plural};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const GUTTER: Style = AnsiColor::Blue.on_default().bold();
const NAMED_REPEATS: usize = 5;
const DIFFS_PER_BATCH: usize = 256;

pub struct Page {
    pub text: String,
    pub color: bool,
}

pub fn render(report: &Report, view: View) -> String {
    parts(report, view).collect()
}

/// The diffs are most of a report, so they are made a batch at a time, as they are taken.
pub fn parts(report: &Report, view: View) -> impl Iterator<Item = String> {
    let changes = report.shown_changes(view);
    let is_by_file = report.names_files(view) || (view.brief && brief::are_too_long(&changes));
    let diffs = if is_by_file { Vec::new() } else { changes };
    let batches = diffs.len().div_ceil(DIFFS_PER_BATCH);
    let threads = (batches > 1).then(|| rayon::ThreadPoolBuilder::new().build());
    let diff = move |change: &&Change| {
        let mut page = Page::new(view.color);
        page.change(change);
        page.text + "\n"
    };
    let batch = move |number: usize| -> Vec<String> {
        let changes = diffs.chunks(DIFFS_PER_BATCH).nth(number).unwrap_or_default();
        match &threads {
            Some(Ok(threads)) => threads.install(|| changes.par_iter().map(diff).collect()),
            _ => changes.iter().map(diff).collect(),
        }
    };
    (0..batches)
        .flat_map(batch)
        .chain([after_the_diffs(report, view, is_by_file)])
}

fn after_the_diffs(report: &Report, view: View, is_by_file: bool) -> String {
    let mut page = Page::new(view.color);
    if is_by_file && !report.changes.is_empty() {
        page.files(&report.changes, !view.quiet);
    }
    let mut findings: Vec<&Finding> = report.shown_findings(view).collect();
    findings.sort_by_key(|finding| finding.rank());
    let has_table = !view.quiet && !report.is_listing && !report.hosts.hosts.is_empty();
    let steps =
        findings.split_off(findings.partition_point(|finding| !has_table || finding.code != code::ROUTE_CUT_OVER));
    page.findings(findings, view, has_table);
    if has_table {
        report.hosts.write(&mut page);
    }
    page.findings(steps, view, false);
    if !view.quiet
        || !page.text.is_empty()
        || report.count_changes(ChangeKind::Removed) > 0
        || report.verdict != Verdict::Passed
    {
        page.line(&[
            (BOLD, "lbfix: "),
            (Style::new(), &report.summary(|name| escaped(name).into_owned())),
        ]);
    }
    page.text
}

pub(super) fn accent(severity: Severity) -> Style {
    let color = match severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    color.on_default().bold()
}

pub(super) fn label(finding: &Finding) -> String {
    format!("{}[{}]", finding.severity.name(), finding.code.name)
}

/// As wide as the line number of its excerpt.
fn margin(finding: &Finding) -> String {
    " ".repeat(
        finding
            .location
            .as_ref()
            .map_or(0, |location| location.line)
            .to_string()
            .len()
            .max(2),
    )
}

fn place(location: &Location) -> String {
    let template = location.template.as_ref().map(|template| format!(" (from {template})"));
    escaped(&format!("{location}{}", template.unwrap_or_default())).into_owned()
}

impl Page {
    pub fn new(color: bool) -> Self {
        Self {
            text: String::new(),
            color,
        }
    }

    pub(super) fn line(&mut self, parts: &[(Style, &str)]) {
        for (style, part) in parts {
            if self.color {
                _ = write!(self.text, "{style}{part}{style:#}");
            } else {
                self.text.push_str(part);
            }
        }
        self.text.push('\n');
    }

    fn change(&mut self, change: &Change) {
        let plain = Style::new();
        let title = format!(": {}", escaped(&change.object.to_string()));
        self.line(&[
            (AnsiColor::Green.on_default().bold(), change.action.name()),
            (BOLD, &title),
        ]);
        self.line(&[(GUTTER, "  --> "), (plain, &place(&change.location))]);
        for (overlay, why) in &change.reasons {
            self.line(&[
                (GUTTER, "   = "),
                (BOLD, overlay),
                (plain, ": "),
                (plain, &escaped(why)),
            ]);
        }
        let file = escaped(&change.location.file);
        let side = |is_absent: bool| if is_absent { "/dev/null" } else { &file };
        self.line(&[(BOLD, "--- "), (BOLD, side(change.action == ChangeKind::Added))]);
        self.line(&[(BOLD, "+++ "), (BOLD, side(change.action == ChangeKind::Removed))]);
        if !self.color {
            return self.text.push_str(&change.diff());
        }
        for line in change.diff().lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => AnsiColor::Green.on_default(),
                Some(b'-') => AnsiColor::Red.on_default(),
                Some(b'@') => AnsiColor::Cyan.on_default(),
                _ => plain,
            };
            self.line(&[(style, line)]);
        }
    }

    fn files(&mut self, changes: &[Change], tells_of_diffs: bool) {
        for (file, tally) in brief::by_file(changes) {
            self.line(&[
                (AnsiColor::Green.on_default().bold(), &escaped(file)),
                (Style::new(), ": "),
                (Style::new(), &tally),
            ]);
        }
        for change in changes.iter().filter(|change| change.action == ChangeKind::Removed) {
            let what = format!(": {} ({}); {}", change.object, change.location, why(&change.reasons));
            self.line(&[
                (AnsiColor::Green.on_default().bold(), change.action.name()),
                (Style::new(), &escaped(&what)),
            ]);
        }
        if tells_of_diffs {
            self.aside(
                "  ",
                "help",
                "for the diffs and their reasons, add --verbose or --report FILE",
            );
        }
        self.text.push('\n');
    }

    /// Before a table of the hosts, a brief view tells each cause once, and leaves it to the table to say which are ready.
    fn findings(&mut self, mut findings: Vec<&Finding>, view: View, has_table: bool) {
        if view.brief {
            findings.retain(|finding| !has_table || finding.code != code::ROUTE_READY);
            return self.groups(&brief::grouped(findings.into_iter(), has_table));
        }
        for finding in findings {
            self.finding(finding);
            self.text.push('\n');
        }
    }

    fn groups(&mut self, groups: &[FindingGroup]) {
        let whereabouts = |finding: &Finding| finding.location.as_ref().map(place).unwrap_or_default();
        for (
            index,
            FindingGroup {
                first,
                repeats,
                is_in_full,
                cause,
            },
        ) in groups.iter().enumerate()
        {
            if *is_in_full {
                self.finding(first);
                if let Some(cause) = cause.filter(|_| !repeats.is_empty()) {
                    let hosts: BTreeSet<&String> = repeats
                        .iter()
                        .flat_map(|one| &one.traffic)
                        .flat_map(|traffic| &traffic.hosts)
                        .collect();
                    let text = format!(
                        "{} for the same cause ({cause}), in the table below",
                        plural(hosts.len(), "more host")
                    );
                    self.aside(&margin(first), "also", &text);
                }
                let repeats = if cause.is_some() { &[] } else { &repeats[..] };
                for repeat in repeats.iter().take(NAMED_REPEATS) {
                    let object = repeat
                        .object
                        .as_ref()
                        .map(|(_, name)| format!("{name}, "))
                        .unwrap_or_default();
                    self.aside(&margin(first), "also", &format!("{object}{}", whereabouts(repeat)));
                }
                if repeats.len() > NAMED_REPEATS {
                    self.aside(
                        &margin(first),
                        "also",
                        &format!("{} more, which --verbose lists", repeats.len() - NAMED_REPEATS),
                    );
                }
            } else {
                let more = if repeats.is_empty() {
                    String::new()
                } else {
                    format!(" and {} more", repeats.len())
                };
                let place = first
                    .location
                    .as_ref()
                    .map(|_| format!(" ({}{more})", whereabouts(first)));
                let rest = format!(": {}{}", escaped(&first.headline()), place.unwrap_or_default());
                self.line(&[(accent(first.severity), &label(first)), (Style::new(), &rest)]);
            }
            if *is_in_full || groups.get(index + 1).is_none_or(|next| next.is_in_full) {
                self.text.push('\n');
            }
        }
    }

    fn aside(&mut self, margin: &str, title: &str, text: &str) {
        self.line(&[
            (GUTTER, &format!("{margin} = ")),
            (BOLD, title),
            (Style::new(), ": "),
            (Style::new(), &escaped(text)),
        ]);
    }

    pub fn finding(&mut self, finding: &Finding) {
        let plain = Style::new();
        let accent = accent(finding.severity);
        let margin = margin(finding);
        self.line(&[
            (accent, &label(finding)),
            (BOLD, ": "),
            (BOLD, &escaped(&finding.headline())),
        ]);
        if let Some(location) = &finding.location {
            self.line(&[(GUTTER, &format!("{margin}--> ")), (plain, &place(location))]);
            if let Some((text, marked)) = &location.excerpt {
                let shown = |text: &str| escaped(text).replace('\t', "    ");
                let width = |text: &str| shown(text).width();
                let carets =
                    " ".repeat(width(&text[..marked.start])) + &"^".repeat(width(&text[marked.clone()]).max(1));
                self.line(&[(GUTTER, &format!("{:>2} | ", location.line)), (plain, &shown(text))]);
                self.line(&[(GUTTER, &format!("{margin} | ")), (accent, &carets)]);
            }
        }
        if !finding.builds.is_empty() {
            self.aside(&margin, "built by", &listed_up_to(NAMED_REPEATS, finding.builds.iter()));
        }
        if !finding.help.is_empty() {
            self.aside(&margin, "help", &finding.help);
        }
    }
}
