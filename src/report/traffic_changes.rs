//! What a change does to traffic: for a terminal, as a comment on a pull request, and for programs.

use std::collections::BTreeSet;

use anstyle::Style;
use serde_json::{Value, json};

use super::markdown::{LONGEST, code};
use super::text::{BOLD, GUTTER, Page, accent};
use super::{Format, Report, View, json};
use crate::k8s::hostnames::shown;
use crate::model::Severity;
use crate::traffic::changes::{ChangeKind, Subject, TrafficChange, TrafficChanges};
use crate::wording::{listed, listed_up_to, plural};

pub fn render(report: &Report, changes: &TrafficChanges, view: View) -> String {
    let clusters: BTreeSet<&str> = (report.hosts.hosts.iter().map(|host| host.cluster.as_str()))
        .chain(changes.all.iter().map(|change| change.subject.cluster.as_str()))
        .collect();
    let shown = Shown {
        report,
        changes,
        names_clusters: clusters.len() > 1,
    };
    match view.format {
        Format::Json | Format::Sarif => shown.as_json(),
        Format::Markdown | Format::Html => shown.as_markdown(),
        Format::Text => shown.as_text(view),
    }
}

struct Shown<'a> {
    report: &'a Report,
    changes: &'a TrafficChanges,
    names_clusters: bool,
}

impl Shown<'_> {
    fn title(
        &self,
        Subject {
            cluster, host, path, ..
        }: &Subject,
    ) -> String {
        let cluster = if self.names_clusters {
            format!(" (cluster {cluster})")
        } else {
            String::new()
        };
        let gap = if path.is_empty() || path.starts_with('/') {
            ""
        } else {
            " "
        };
        format!("{}{gap}{path}{cluster}", shown(host))
    }

    fn summary(&self) -> String {
        let counted: Vec<&TrafficChange> = self.changes.counted().collect();
        let of_kind = |all: &[&TrafficChange]| format!("{} {}", all.len(), all[0].subject.kind.words().0);
        let kinds = listed(counted.chunk_by(|a, b| a.subject.kind == b.subject.kind).map(of_kind));
        let compared = plural(self.changes.host_count, "host");
        match counted.len() {
            0 if self.changes.host_count == 0 => "Neither state names a host".to_owned(),
            0 if self.changes.limits.is_empty() => format!("No change to traffic, on {compared}"),
            0 => format!("No change to traffic as far as it can be compared, on {compared}"),
            count => format!("{} to traffic, on {compared}: {kinds}", plural(count, "change")),
        }
    }

    /// Each is a sentence. `quote` makes users' text safe to show.
    fn remarks(&self, quote: fn(&str) -> String) -> Vec<String> {
        let mut remarks = Vec::new();
        let slight = self
            .changes
            .all
            .iter()
            .filter(|one| one.subject.kind == ChangeKind::Slight);
        let slight: Vec<&TrafficChange> = slight.collect();
        if let Some(first) = slight.first() {
            remarks.push(format!(
                "Not counted: slight differences on {}. For example, {} got {} and gets {}.",
                plural(slight.len(), "host"),
                quote(&first.example.request),
                quote(&first.example.before),
                quote(&first.example.after)
            ));
        }
        for (limit, hosts) in &self.changes.limits {
            let hosts = listed_up_to(4, hosts.iter().map(|host| quote(shown(host))));
            remarks.push(format!("Not compared in full: {hosts}, as {}.", quote(limit)));
        }
        let unexamined = self.report.unexamined.describe();
        remarks.extend((!unexamined.is_empty()).then(|| format!("Not examined: {unexamined}.")));
        remarks
    }

    fn as_text(&self, view: View) -> String {
        let mut page = Page::new(view.color);
        for TrafficChange {
            subject,
            example,
            location,
        } in self.changes.counted()
        {
            let severity = if subject.kind <= ChangeKind::Breaks {
                Severity::Error
            } else {
                Severity::Warning
            };
            page.wrapped(
                0,
                accent(severity),
                &format!("{} {}", self.title(subject), subject.kind.words().1),
            );
            if let Some(location) = location {
                page.wrapped(2, GUTTER, &format!("--> {location}"));
            }
            page.example(
                &example.request,
                [("before", &example.before), ("after", &example.after)],
            );
            page.text.push('\n');
        }
        for remark in self.remarks(str::to_owned) {
            page.wrapped(0, Style::new(), &remark);
        }
        page.wrapped(0, BOLD, &format!("{}.", self.summary()));
        page.text
    }

    fn as_markdown(&self) -> String {
        let mut out = format!("## Traffic\n\n{}.\n", self.summary());
        let mut omitted = self.changes.counted().count();
        if omitted > 0 {
            out.push_str("\n| Change | Host and path | Example request | Before | After |\n|---|---|---|---|---|\n");
        }
        for TrafficChange {
            subject,
            example,
            location,
        } in self.changes.counted()
        {
            let place = location
                .as_ref()
                .map(|location| format!("<br>{}", code(&location.to_string())));
            let stress = if subject.kind <= ChangeKind::LosesTls { "**" } else { "" };
            let cells = [
                format!("{stress}{}{stress}", subject.kind.words().1),
                code(&self.title(subject)) + &place.unwrap_or_default(),
                code(&example.request),
                code(&example.before),
                code(&example.after),
            ];
            let row = format!("| {} |\n", cells.join(" | "));
            if out.len() + row.len() > LONGEST * 9 / 10 {
                break;
            }
            out.push_str(&row);
            omitted -= 1;
        }
        if omitted > 0 {
            out += &format!("\n{omitted} more did not fit in a comment; the text and JSON forms have them all.\n");
        }
        for remark in self.remarks(code) {
            if out.len() + remark.len() < LONGEST {
                out += &format!("\n{remark}\n");
            }
        }
        out
    }

    fn as_json(&self) -> String {
        let change = |TrafficChange {
                          subject,
                          example,
                          location,
                      }: &TrafficChange| {
            json!({
                "kind": subject.kind.words().0,
                "cluster": json::text(&subject.cluster),
                "host": json::text(shown(&subject.host)),
                "path": json::text(&subject.path),
                "location": location.as_ref().map(json::location),
                "example": json::example(example),
            })
        };
        let limit = |(limit, hosts): (&String, &BTreeSet<String>)| json!({"why": json::text(limit), "hosts": hosts.iter().map(|host| json::text(shown(host))).collect::<Value>()});
        json::printed(&json!({
            "version": json::VERSION,
            "exitCode": self.report.exit_code(),
            "hosts": self.changes.host_count,
            "changes": self.changes.all.iter().map(change).collect::<Value>(),
            "notCompared": self.changes.limits.iter().map(limit).collect::<Value>(),
            "notExamined": self.report.unexamined,
        }))
    }
}

impl Page {
    /// A request, and two answers to it under their labels.
    pub(super) fn example(&mut self, request: &str, answers: [(&str, &str); 2]) {
        self.wrapped(2, Style::new(), request);
        let width = answers[0].0.len().max(answers[1].0.len()) + 2;
        for (label, answer) in answers {
            self.wrapped(4, Style::new(), &format!("{:width$}{answer}", format!("{label}:")));
        }
    }
}
