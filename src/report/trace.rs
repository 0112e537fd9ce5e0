//! A trace for a terminal: one line for each hop.

use anstyle::{AnsiColor, Style};

use super::escaped;
use super::text::{BOLD, GUTTER, Page, accent, label};
use crate::model::{Finding, Severity, Unexamined};
use crate::traffic::trace::{Fate, StepRole, TraceStep};

/// The width of the column that names the hops.
const COLUMN: usize = 12;

pub fn render(steps: &[TraceStep], unexamined: &Unexamined, color: bool) -> String {
    let mut page = Page::new(color);
    let mut build = None;
    for TraceStep { role, finding } in steps {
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
            StepRole::Remark => row(&mut page, (GUTTER, ""), "", finding),
            StepRole::Fault => row(
                &mut page,
                (accent(finding.severity), ""),
                &format!("{}: ", label(finding)),
                finding,
            ),
            StepRole::End(fate) => {
                let (style, title) = match fate {
                    Fate::Arrives => (AnsiColor::Green.on_default().bold(), "arrives"),
                    Fate::Answered | Fate::SentToHttps => (AnsiColor::Green.on_default().bold(), "answered"),
                    Fate::Leaves => (accent(Severity::Note), "leaves"),
                    Fate::Stops => (accent(Severity::Error), "stops"),
                };
                row(
                    &mut page,
                    (style, title),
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
