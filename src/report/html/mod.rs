//! The report as one page that loads nothing. Its values are those of the JSON report, so secrets are masked as they are
//! there, and the template escapes each.

use std::cmp::Reverse;

use minijinja::Environment;
use serde_json::{Value, json};

use super::hosts::{class_of, places};
use super::{Report, View, json, trace};
use crate::model::Finding;
use crate::traffic::hosts::{ListedHost, ListedPath};
use crate::traffic::trace::{Fate, StepRole, TraceStep};

pub fn render(report: &Report, view: View) -> String {
    let mut findings: Vec<&Finding> = report.shown_findings(view).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let values = json!({
        "summary": json::text(&report.summary(str::to_owned)),
        "hosts": report.hosts.hosts.iter().map(|one| host(report, one)).collect::<Value>(),
        "hasClusters": report.hosts.clusters.len() > 1,
        "findings": findings.into_iter().map(json::finding).collect::<Value>(),
        "changes": report.shown_changes(view).into_iter().map(json::change).collect::<Value>(),
        "isListing": report.is_listing,
        "style": include_str!("page.css"),
        "script": include_str!("page.js"),
    });
    // A name that ends in `.html` turns the escaping on.
    let page =
        Environment::new().render_named_str("page.html", include_str!("page.html"), minijinja::value::Serde(values));
    page.unwrap_or_else(|error| format!("the page could not be made: {error}")) + "\n"
}

fn host(report: &Report, host: &ListedHost) -> Value {
    let fates = host.paths.iter().map(|path| fate(&path.way));
    json!({
        "name": json::text(host.shown_name()),
        "cluster": json::text(&host.cluster),
        "class": json::text(&class_of(host)),
        "tls": json::text(&host.tls),
        "places": json::texts(&places(host)),
        "verdict": report.hosts.verdict(host).as_deref().map(json::text),
        "fate": fates.max().flatten().map_or("unexamined", Fate::name),
        "paths": host.paths.iter().map(path).collect::<Value>(),
    })
}

/// The worst of its ends.
fn fate(way: &[TraceStep]) -> Option<Fate> {
    let of_step = |step: &TraceStep| match step.role {
        StepRole::End(fate) => Some(fate),
        _ => None,
    };
    way.iter().filter_map(of_step).max()
}

fn path(path: &ListedPath) -> Value {
    let starts_a_box = |step: &TraceStep| matches!(step.role, StepRole::Request | StepRole::Hop(_) | StepRole::End(_));
    let boxes: Vec<&[TraceStep]> = path.way.chunk_by(|_, next| !starts_a_box(next)).collect();
    let drawn = |(index, steps): (usize, &&[TraceStep])| {
        let breaks = boxes
            .get(index + 1)
            .is_some_and(|next| next[0].role == StepRole::End(Fate::Stops));
        json!({
            "isRequest": steps[0].role == StepRole::Request,
            "breaks": breaks,
            "step": trace::step(&steps[0]),
            "notes": steps[1..].iter().map(trace::step).collect::<Value>(),
        })
    };
    json!({
        "path": json::text(&path.path),
        "backends": json::texts(&path.backends),
        "guards": json::texts(&path.guards),
        "boxes": boxes.iter().enumerate().map(drawn).collect::<Value>(),
    })
}
