//! What a run hands back.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::engine::History;
use crate::input::File;
use crate::model::{Finding, code};
use crate::output::{self, Edits};
use crate::report::{Comparison, Format, Report, Verdict, View};
use crate::traffic::changes::{self, State};
use crate::traffic::live::{self, Probe, ProbeAnswer, ProbeScope};

/// The repaired text and the report of one run.
pub struct Outcome {
    pub(crate) report: Report,
    pub(crate) report_file: Option<PathBuf>,
    pub(crate) report_format: Format,
    files: Vec<(File, Edits)>,
    /// The name and the text of each.
    pub(crate) new_files: Vec<(String, String)>,
    pub(crate) emptied: Vec<String>,
    is_check: bool,
    is_resource_list: bool,
    /// Freed with the outcome and not before, so that a program about to exit need not free them at all.
    objects: Vec<History>,
}

impl Outcome {
    pub(crate) fn new(
        report: Report,
        files: Vec<File>,
        edits: Vec<Edits>,
        objects: Vec<History>,
        is_check: bool,
        is_resource_list: bool,
    ) -> Self {
        let files = files.into_iter().zip(edits).collect();
        let report_format = Format::Text;
        Self {
            report,
            report_file: None,
            report_format,
            files,
            new_files: Vec::new(),
            emptied: Vec::new(),
            is_check,
            is_resource_list,
            objects,
        }
    }

    pub(crate) fn refused(findings: Vec<Finding>) -> Self {
        Self::of_report(Report::new(Verdict::Refused, 0, Vec::new(), findings))
    }

    /// That of a run which hands back no text.
    pub(crate) fn of_report(report: Report) -> Self {
        Self::new(report, Vec::new(), Vec::new(), Vec::new(), false, false)
    }

    pub(crate) fn free_objects(&mut self) {
        std::mem::take(&mut self.objects).into_par_iter().for_each(drop);
    }

    /// 0, or 1 if a finding or `check` fails the run or a traced request stops or a comparison finds a difference, or 2 if it could not be carried out.
    pub fn exit_code(&self) -> u8 {
        self.report.exit_code()
    }

    /// The hops of the request, as text, if the settings asked for a trace. Such a run has no manifests.
    pub fn trace(&self, view: View) -> Option<String> {
        self.report.render_trace(view)
    }

    /// The hosts of each cluster, if the settings asked for them; or else what [`Self::compare_with`] or a probe has
    /// found. Such a run has no manifests.
    pub fn routes(&self, view: View) -> Option<String> {
        self.report.render_routes(view)
    }

    /// Works out what changes for traffic from the old run's manifests to this one's. Both need [`Settings::compare`].
    ///
    /// [`Settings::compare`]: crate::Settings::compare
    pub fn compare_with(&mut self, old: Self) {
        let (report, old) = (&mut self.report, old.report);
        if old.verdict == Verdict::Refused {
            report.verdict = Verdict::Refused;
            let in_old = |mut finding: Finding| {
                finding.message.insert_str(0, "in the old state: ");
                finding
            };
            return report.findings.extend(old.findings.into_iter().map(in_old));
        }
        let [before, after] = [&old, &*report].map(|report| State {
            surveys: &report.surveys,
            hosts: &report.hosts.hosts,
        });
        report.comparison = Some(Comparison::Changes(changes::between(before, after)));
    }

    /// The requests to send to the old proxy and to the new, for a run with [`Settings::probe`](crate::Settings::probe).
    /// There are none if the run has failed, or fails here as the scope leaves a rule untried.
    pub fn plan_probes(&mut self, scope: &ProbeScope) -> Vec<Probe> {
        let report = &mut self.report;
        if report.verdict == Verdict::Refused {
            return Vec::new();
        }
        match live::plan(&report.surveys, &report.hosts.hosts, scope) {
            Ok(plan) => {
                let probes = plan.probes.clone();
                report.comparison = Some(Comparison::Probes(plan));
                probes
            }
            Err(message) => {
                let help = "choose the hosts with --probe-host, and the cap with --probe-limit";
                report.findings.push(Finding::new(code::BAD_CONFIG, message).help(help));
                report.verdict = Verdict::Refused;
                Vec::new()
            }
        }
    }

    /// Takes what the old proxy and the new one answered to each of those requests, in their order.
    pub fn judge_probes(&mut self, answers: &[[ProbeAnswer; 2]]) {
        if let Some(Comparison::Probes(plan)) = &mut self.report.comparison {
            plan.results = Some(live::judge(&plan.probes, answers));
        }
    }

    /// Whether the flags or the config asked only to check.
    pub fn is_check(&self) -> bool {
        self.is_check
    }

    /// The whole output as one stream. Empty if the run failed, except that a ResourceList always comes back.
    pub fn manifests(&self) -> Cow<'_, [u8]> {
        let mut parts = self.manifest_parts();
        if parts.len() == 1 {
            parts.remove(0)
        } else {
            parts.concat().into()
        }
    }

    /// Writes what [`Self::manifests`] returns, without holding all of it in memory. It makes many small writes.
    pub fn write_manifests(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.manifest_parts().iter().try_for_each(|part| out.write_all(part))
    }

    fn manifest_parts(&self) -> Vec<Cow<'_, [u8]>> {
        fn text<'f>((file, edits): &'f (File, Edits)) -> Cow<'f, str> {
            if edits.is_empty() {
                Cow::Borrowed(&file.text)
            } else {
                edits.apply(&file.text).into()
            }
        }
        let files: Vec<_> = self.files.iter().filter(|(file, _)| file.joins_stream).collect();
        match (self.report.verdict, &files[..]) {
            (Verdict::Refused, _) => Vec::new(),
            (Verdict::Findings | Verdict::Changes | Verdict::Unfixed, _) if !self.is_resource_list => Vec::new(),
            (_, [(only, edits)]) => only.encoding.encode_parts(edits.parts(&only.text)),
            _ => vec![output::concatenate(files.into_iter().map(text)).into_bytes().into()],
        }
    }

    /// The name and new bytes of each input that changes, and of each file to create. None if the run failed or only checks.
    pub fn changed_files(&self) -> impl Iterator<Item = (&str, Vec<u8>)> {
        let changed = self.changes().map(|(file, new)| (file.name.as_str(), new));
        let created = self
            .new_files
            .iter()
            .map(|(name, text)| (name.as_str(), text.clone().into_bytes()));
        self.is_to_be_written()
            .then(|| changed.chain(created))
            .into_iter()
            .flatten()
    }

    /// The names of those of [`Self::changed_files`] that are left with no object, and that nothing lists any more. They may be deleted.
    pub fn emptied_files(&self) -> impl Iterator<Item = &str> {
        self.emptied
            .iter()
            .filter(|_| self.is_to_be_written())
            .map(String::as_str)
    }

    /// The same changes as a patch for `git apply`, or those on which a check fails. Unlike the report, it masks nothing.
    pub fn patch(&self) -> Vec<u8> {
        if !self.is_to_be_written() && self.report.verdict != Verdict::Changes {
            return Vec::new();
        }
        let patch = |(file, new): (&File, Vec<u8>)| {
            let new = Some(&new[..]).filter(|_| !self.emptied.contains(&file.name));
            output::patch(&file.name, Some(&file.encoding.encode(&file.text)), new)
        };
        let created = self
            .new_files
            .iter()
            .flat_map(|(name, text)| output::patch(name, None, Some(text.as_bytes())));
        self.changes().flat_map(patch).chain(created).collect()
    }

    fn is_to_be_written(&self) -> bool {
        self.report.verdict == Verdict::Passed && !self.is_check
    }

    fn changes(&self) -> impl Iterator<Item = (&File, Vec<u8>)> {
        let changed = self.files.iter().filter(|(_, edits)| !edits.is_empty());
        changed.map(|(file, edits)| (file, file.encoding.encode_parts(edits.parts(&file.text)).concat()))
    }

    /// The file that the flags or the config want the report in. `-` is stdout, which then gets nothing else.
    pub fn report_file(&self) -> Option<&Path> {
        self.report_file.as_deref()
    }

    /// The format that the flags or the config ask for.
    pub fn report_format(&self) -> Format {
        self.report_format
    }

    /// The changes and the findings, with secret values masked.
    pub fn report(&self, view: View) -> String {
        self.report.render(view)
    }

    /// Writes what [`Self::report`] returns, without holding all of a text report in memory. It makes many small writes.
    pub fn write_report(&self, view: View, out: &mut dyn io::Write) -> io::Result<()> {
        self.report.write(view, out)
    }

    /// Records that the caller could not deliver the result. The exit code becomes 2.
    pub fn fail(&mut self, message: &str, help: &str) {
        self.report
            .findings
            .push(Finding::new(code::IO_ERROR, message).help(help));
        self.report.changes.clear();
        self.report.verdict = Verdict::Refused;
    }
}

#[cfg(test)]
mod tests {
    use crate::{Input, Origin, Settings};

    const BETA: &str = r#"{"apiVersion": "extensions/v1beta1", "kind": "Ingress", "metadata": {"name": "a"}, "spec": {"backend": {"serviceName": "a", "servicePort": 80}}}"#;
    const OTHER: &str = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "untouched"}}"#;

    /// Whether the text of the object that stays was written anew.
    fn rewrites_the_other_item(list: String) -> bool {
        let input = Input::new("list", Ok(list.into()), Origin::Named);
        let outcome = crate::run(vec![input], &Settings::default(), &|_| Ok(Vec::new()));
        let mut written = Vec::new();
        outcome.write_manifests(&mut written).unwrap();
        assert_eq!(written, *outcome.manifests());
        assert!(!String::from_utf8(written).unwrap().contains("serviceName"));
        outcome.files[0].1.0.iter().any(|edit| edit.text.contains("untouched"))
    }

    #[test]
    fn only_the_items_that_change_are_written() {
        let items = format!("items:\n- {BETA}\n- {OTHER}\n- {BETA}\n");
        assert!(!rewrites_the_other_item(format!("kind: List\n{items}")));
        assert!(!rewrites_the_other_item(
            format!("kind: ResourceList\n{items}").replace('\n', "\r\n")
        ));
        assert!(!rewrites_the_other_item(format!(
            r#"{{"kind": "ResourceList", "items": [{BETA}, {OTHER}, {BETA}]}}"#
        )));
        // An alias that reaches across items keeps them together.
        assert!(rewrites_the_other_item(format!(
            "kind: List\nitems:\n- &a {BETA}\n- {OTHER}\n- *a\n"
        )));
    }
}
