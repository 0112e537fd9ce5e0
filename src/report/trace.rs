//! A trace for a terminal, with one line for each hop, and for programs.

use anstyle::{AnsiColor, Style};

use serde_json::{Value, json};

use super::text::{BOLD, GUTTER, Page, accent, label};
use super::{Report, escaped, json};
use crate::model::{Finding, Severity, Unexamined};
use crate::traffic::trace::{Fate, StepRole, TraceStep, each_way};

/// The width of the column that names the hops.
const COLUMN: usize = 12;

pub fn render(steps: &[TraceStep], unexamined: &Unexamined, color: bool) -> String {
    let mut page = Page::new(color);
    let mut build = None;
    for TraceStep { role, finding, .. } in steps {
        match *role {
            StepRole::Request => {
                if !page.text.is_empty() {
                    page.text.push('\n');
                }
                page.line(&[(BOLD, &escaped(&finding.message))]);
                build = None;
            }
            StepRole::Hop(name) => {
                row(&mut page, (GUTTER, name), "", finding);
                // Hops from one build mostly follow each other, so it is named once.
                if let Some(name) = finding.builds.first().filter(|name| build != Some(*name)) {
                    aside(&mut page, &format!("built by: {name}"));
                }
                build = finding.builds.first();
            }
            StepRole::Remark | StepRole::Guard => row(&mut page, (GUTTER, ""), "", finding),
            StepRole::Fault => row(
                &mut page,
                (accent(finding.severity), ""),
                &format!("{}: ", label(finding)),
                finding,
            ),
            StepRole::End(fate) => {
                let style = match fate {
                    Fate::Arrives | Fate::Answered | Fate::SentToHttps => AnsiColor::Green.on_default().bold(),
                    Fate::Leaves => accent(Severity::Note),
                    Fate::Stops => accent(Severity::Error),
                };
                row(
                    &mut page,
                    (style, fate.name()),
                    if fate == Fate::Leaves { "the input " } else { "" },
                    finding,
                );
            }
        }
    }
    let unexamined = unexamined.describe();
    if steps.iter().any(TraceStep::falls_short) && !unexamined.is_empty() {
        page.line(&[(Style::new(), &format!("\nNot examined: {unexamined}"))]);
    }
    page.text
}

fn row(page: &mut Page, (style, title): (Style, &str), lead: &str, finding: &Finding) {
    let place = finding.location.as_ref().map(|location| {
        let template = location
            .template
            .as_ref()
            .map(|template| format!(", from {template}"))
            .unwrap_or_default();
        let line = if location.line > 0 {
            format!(":{}", location.line)
        } else {
            String::new()
        };
        format!(" ({}{line}{template})", location.file)
    });
    let text = finding.headline() + &place.unwrap_or_default();
    page.line(&[
        (style, &format!("  {title:COLUMN$}{lead}")),
        (Style::new(), &escaped(&text)),
    ]);
    if !finding.help.is_empty() {
        aside(page, &format!("help: {}", finding.help));
    }
}

fn aside(page: &mut Page, text: &str) {
    page.line(&[(Style::new(), &format!("  {:COLUMN$}{}", "", escaped(text)))]);
}

pub fn as_json(report: &Report, steps: &[TraceStep]) -> String {
    json::printed(&json!({
        "version": json::VERSION,
        "exitCode": report.exit_code(),
        "traces": each_way(steps).map(way).collect::<Value>(),
        "notExamined": report.unexamined,
    }))
}

/// `steps` start with the request.
fn way(steps: &[TraceStep]) -> Value {
    let request = steps.first().map(|step| json::text(&step.finding.message));
    json!({"request": request, "steps": steps.iter().skip(1).map(step).collect::<Value>()})
}

pub fn step(step: &TraceStep) -> Value {
    let finding = &step.finding;
    let (role, name) = match step.role {
        StepRole::Hop(name) => ("hop", Some(name)),
        StepRole::Request | StepRole::Remark => ("remark", None),
        StepRole::Guard => ("guard", None),
        StepRole::Fault => ("finding", Some(finding.code.name)),
        StepRole::End(fate) => ("end", Some(fate.name())),
    };
    json!({
        "role": role,
        "name": name,
        "severity": (step.role == StepRole::Fault).then(|| finding.severity.name()),
        "object": finding.object.as_ref().map(|(_, name)| json::object(name)),
        "location": finding.location.as_ref().map(json::location),
        "message": json::text(&finding.message),
        "help": json::text(&finding.help),
        "status": step.status,
        "redirect": step.redirect.as_deref().map(json::text),
    })
}
