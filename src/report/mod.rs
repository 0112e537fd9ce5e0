//! What a run did and found, in each format that people and programs read.

mod baseline;
mod brief;
mod change;
pub mod diff;
mod hosts;
mod html;
mod json;
pub mod krm;
mod markdown;
mod mask;
mod probes;
mod proof;
mod sarif;
mod text;
mod trace;
mod traffic_changes;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::io;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Finding, Location, Severity, Unexamined, Version, code};
use crate::secrets::credentials;
use crate::traffic::changes::TrafficChanges;
use crate::traffic::live::ProbePlan;
use crate::traffic::survey::Survey;
use crate::traffic::trace::{Fate, StepRole, TraceStep};
use crate::wording::{listed, plural};
pub use baseline::Baseline;
pub use change::{Change, ChangeKind};
pub use hosts::{FoundCluster, HostTable};
pub use mask::{Versions, mask_messages};
pub use proof::Proof;

/// The format of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// For a terminal.
    #[default]
    Text,
    /// For programs.
    Json,
    /// For a comment on a pull request.
    Markdown,
    /// For code scanning.
    Sarif,
    /// One page for a browser.
    Html,
}

impl Format {
    /// The one that a file's ending stands for. Any other ending is text.
    pub fn of_file(path: &std::path::Path) -> Self {
        let name = path.to_string_lossy().to_lowercase();
        match name.rsplit_once('.') {
            _ if name.ends_with(".sarif.json") => Self::Sarif,
            Some((_, "sarif")) => Self::Sarif,
            Some((_, "json")) => Self::Json,
            Some((_, "md" | "markdown")) => Self::Markdown,
            Some((_, "html" | "htm")) => Self::Html,
            _ => Self::Text,
        }
    }
}

/// How a report is shown.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// Text, unless another is chosen.
    pub format: Format,
    /// Keeps warnings, errors and removed objects only.
    pub quiet: bool,
    /// Applies to text.
    pub color: bool,
    /// Applies to text: repeats are grouped, and many changes are listed by file, without their diffs.
    pub brief: bool,
}

impl View {
    /// The report of a run that could not start, because its caller was used wrongly.
    pub fn usage_error(self, message: &str, help: &str) -> String {
        let findings = vec![Finding::new(code::BAD_CONFIG, message).help(help)];
        Report::new(Verdict::Refused, 0, Vec::new(), findings).render(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    /// A finding reaches `--fail-on`.
    Findings,
    /// `--check` found changes.
    Changes,
    /// `--check` found none, but a fault that stays.
    Unfixed,
    /// The run could not be carried out.
    Refused,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Findings | Self::Changes | Self::Unfixed => 1,
            Self::Refused => 2,
        }
    }
}

pub enum Comparison {
    /// With an earlier state of the manifests.
    Changes(TrafficChanges),
    /// Of two running proxies.
    Probes(ProbePlan),
}

pub struct Report {
    pub verdict: Verdict,
    pub objects: usize,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// The changes are only proposed, as under `--diff`.
    pub is_preview: bool,
    pub is_check: bool,
    /// Some changes are in templates, which the stream of manifests does not hold.
    pub awaits_write: bool,
    pub unexamined: Unexamined,
    /// The release that the result is for. None if the run did not get so far.
    pub kube_version: Option<Version>,
    pub is_kube_version_assumed: bool,
    pub proofs: Vec<Proof>,
    /// The config, if the user did not name it.
    pub found_config: Option<String>,
    /// How many changes and findings are left out, as the baseline has them. None if there is no baseline.
    pub in_baseline: Option<usize>,
    /// Stands for the run as a whole where a format needs a file: the config, or else the first input.
    pub main_file: String,
    /// The steps of a run that traced a request, and did nothing else.
    pub trace: Option<Vec<TraceStep>>,
    pub hosts: HostTable,
    /// One for each cluster, if the settings ask for them.
    pub surveys: Vec<Survey>,
    /// What the listing was used for, in place of being shown.
    pub comparison: Option<Comparison>,
    /// The run listed the hosts, and did nothing else.
    pub is_listing: bool,
}

impl Report {
    pub fn new(verdict: Verdict, objects: usize, changes: Vec<Change>, findings: Vec<Finding>) -> Self {
        let unexamined = Unexamined::default();
        let main_file = "<arguments>".to_owned();
        Self {
            verdict,
            objects,
            changes,
            findings,
            is_preview: false,
            is_check: false,
            awaits_write: false,
            unexamined,
            kube_version: None,
            is_kube_version_assumed: false,
            proofs: Vec::new(),
            found_config: None,
            in_baseline: None,
            main_file,
            trace: None,
            hosts: HostTable::default(),
            surveys: Vec::new(),
            comparison: None,
            is_listing: false,
        }
    }

    pub fn render(&self, view: View) -> String {
        match view.format {
            Format::Text => text::render(self, view),
            Format::Json => json::render(self, view),
            Format::Markdown => markdown::render(self, view),
            Format::Sarif => sarif::render(self, view),
            Format::Html => html::render(self, view),
        }
    }

    pub fn write(&self, view: View, out: &mut dyn io::Write) -> io::Result<()> {
        match view.format {
            Format::Text => text::parts(self, view).try_for_each(|part| out.write_all(part.as_bytes())),
            _ => out.write_all(self.render(view).as_bytes()),
        }
    }

    pub fn render_trace(&self, view: View) -> Option<String> {
        let steps = self.trace.as_ref()?;
        Some(match view.format {
            Format::Json => trace::as_json(self, steps),
            _ => trace::render(steps, &self.unexamined, view.color),
        })
    }

    pub fn render_routes(&self, view: View) -> Option<String> {
        (self.is_listing && self.verdict != Verdict::Refused).then(|| match &self.comparison {
            Some(Comparison::Changes(changes)) => traffic_changes::render(self, changes, view),
            Some(Comparison::Probes(plan)) => probes::render(self, plan, view),
            None => self.render_hosts(view),
        })
    }

    fn render_hosts(&self, view: View) -> String {
        let unexamined = self.unexamined.describe();
        let closing = match (self.hosts.hosts.is_empty(), unexamined.is_empty()) {
            (true, true) => "The paths name no host.\n".to_owned(),
            (true, false) => format!("What was examined names no host. Not examined: {unexamined}.\n"),
            (false, true) => String::new(),
            (false, false) => format!("Not examined: {unexamined}.\n"),
        };
        match view.format {
            Format::Json | Format::Sarif => json::routes(self),
            Format::Html => html::render(self, view),
            Format::Markdown => format!("## Hosts\n{}\n{closing}", self.hosts.as_markdown().concat()),
            Format::Text => {
                let mut page = text::Page::new(view.color);
                self.hosts.write(&mut page);
                page.wrapped(0, anstyle::Style::new(), closing.trim_end());
                page.text
            }
        }
    }

    pub fn exit_code(&self) -> u8 {
        let stops = self
            .trace
            .iter()
            .flatten()
            .any(|step| step.role == StepRole::End(Fate::Stops));
        let of_comparison = match &self.comparison {
            Some(Comparison::Changes(changes)) => changes.counted().next().is_some().into(),
            Some(Comparison::Probes(plan)) => plan.exit_code(),
            None => stops.into(),
        };
        self.verdict.exit_code().max(of_comparison)
    }

    fn shown_findings(&self, view: View) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| !view.quiet || finding.severity > Severity::Note)
    }

    /// A removal is shown however quiet the view.
    fn shown_changes(&self, view: View) -> Vec<&Change> {
        self.changes
            .iter()
            .filter(|change| !view.quiet || change.action == ChangeKind::Removed)
            .collect()
    }

    /// A check that fails says where, however quiet the view.
    fn names_files(&self, view: View) -> bool {
        view.quiet && self.is_check && self.verdict != Verdict::Passed
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    fn count_changes(&self, action: ChangeKind) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }

    /// `quote` makes a file's name safe to show.
    fn summary(&self, quote: fn(&str) -> String) -> String {
        let severities = [Severity::Error, Severity::Warning, Severity::Note].map(|s| (self.count(s), s.name()));
        let findings = listed(
            severities
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|&(n, name)| plural(n, name)),
        );
        let actions =
            [ChangeKind::Changed, ChangeKind::Added, ChangeKind::Removed].map(|a| (self.count_changes(a), a.name()));
        let mood = if self.verdict == Verdict::Passed && !self.is_preview && !self.awaits_write {
            ""
        } else {
            "would be "
        };
        let changes = listed(
            actions
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(n, name)| format!("{n} {mood}{name}")),
        );
        let idle = if self.trace.is_some() {
            "one request traced"
        } else if matches!(self.comparison, Some(Comparison::Changes(_))) {
            "their traffic compared"
        } else if self.is_listing {
            "their hosts listed"
        } else if self.in_baseline.is_some() {
            "nothing new to change"
        } else {
            "nothing to change"
        };
        let changes = if changes.is_empty() { idle } else { &changes };
        let counts = format!("{} read, {changes}", plural(self.objects, "object"));
        let counts = if findings.is_empty() {
            counts
        } else {
            format!("{counts}; {findings}")
        };
        let counts = match self.in_baseline {
            Some(known @ 1..) => format!("{counts}; {known} more in the baseline"),
            _ => counts,
        };
        let counts = match &self.found_config {
            Some(name) => format!("{counts}. With the config {}", quote(name)),
            None => counts,
        };
        let counts = match self.kube_version {
            Some(version) if self.is_kube_version_assumed => {
                format!(
                    "{counts}. For Kubernetes {}, as no --kube-version was given",
                    version.line()
                )
            }
            Some(version) => format!("{counts}. For Kubernetes {}", version.line()),
            None => counts,
        };
        let counts = counts
            + &self.hosts.describe_clusters(quote)
            + &proof::describe(&self.proofs, !self.changes.is_empty(), quote);
        let unexamined = self.unexamined.describe();
        let counts = if unexamined.is_empty() {
            counts
        } else {
            format!("{counts}. Not examined: {unexamined}")
        };
        match self.verdict {
            Verdict::Passed if self.awaits_write => {
                format!("{counts}. A chart changes only with --write, or through --diff")
            }
            Verdict::Passed => counts,
            Verdict::Findings if self.changes.is_empty() => format!("{counts}. Nothing was written"),
            Verdict::Findings => {
                format!("{counts}. Nothing was written; --fail-on never writes the fixes that succeeded")
            }
            Verdict::Changes => format!("{counts}. Run without --check to apply the changes"),
            Verdict::Unfixed => {
                let codes = self.findings.iter().filter(|finding| finding.fails_a_check());
                let codes: BTreeSet<&str> = codes.map(|finding| finding.code.name).collect();
                format!("{counts}. The check fails on {}", listed(codes))
            }
            Verdict::Refused => format!("stopped by {}", plural(self.count(Severity::Error), "error")),
        }
    }
}

/// Drops repeats, and puts the gravest findings last, next to the summary.
pub fn arrange(findings: &mut Vec<Finding>) {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let location = finding.location.as_ref().map(Location::to_string);
        seen.insert((
            finding.code.name,
            finding.id(),
            finding.message.clone(),
            location,
            finding.written_at.clone(),
        ))
    });
    findings.sort_by_key(|finding| (finding.rank(), finding.id()));
}

/// Text from a manifest as every format shows it: without credentials, and harmless to a terminal.
fn escaped(text: &str) -> Cow<'_, str> {
    match credentials::masked(text, &credentials::in_text(text)) {
        Cow::Borrowed(text) => without_controls(text),
        Cow::Owned(masked) => without_controls(&masked).into_owned().into(),
    }
}

/// Controls and direction overrides are spelt out.
fn without_controls(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        let steers_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}');
        if (c.is_control() && c != '\t') || steers_text {
            _ = write!(out, "{}", c.escape_default());
        } else {
            out.push(c);
        }
    }
    out.into()
}
