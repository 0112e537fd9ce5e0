//! Readies ingress-gce for a self-managed cluster: its image, its gce.conf, and the labels of the Nodes.

mod checks;
mod conf;
mod entry;
mod nodes;

use super::{Overlay, options};
use crate::controllers::controller::{self, Controller};
use crate::engine::Context;
use crate::k8s::{kinds, names};
use crate::model::{Finding, Kind, Object, code, loose_file};
use crate::patch::source::Loader;
pub use entry::Options;

impl Overlay for Options {
    const NAME: &'static str = "ingress-gce";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/ingress-gce.md");
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::CONFIG_MAP,
        kinds::INGRESS,
        kinds::INGRESS_CLASS,
        kinds::NODE,
        kinds::SERVICE,
        loose_file::KIND
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        let is_word =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c));
        let given = [
            ("image", &self.image),
            ("project", &self.project),
            ("network", &self.network),
            ("zone", &self.zone),
        ];
        let is_valid = |key: &str, text: &str| is_word(text) && (key != "zone" || names::is_label_value(text));
        for (key, text) in given {
            if text.as_ref().is_some_and(|text| !is_valid(key, text)) {
                return Err(
                    options::bad(key, "is empty or has a character that it cannot have").help("give the bare name")
                );
            }
        }
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        for entry in entries {
            let all = controller::named(cx.stream, controller::GCE);
            let controllers = controller::selected(cx, &all, entry.target.as_ref());
            let files = conf::locate(cx, &controllers, entry.target.is_none());
            let has_nodes = !cx.stream.of_kinds(&[kinds::NODE]).is_empty();
            let needs_controller = entry.target.is_some() || entry.image.is_some() || (files.is_empty() && !has_nodes);
            if controllers.is_empty() && needs_controller && !entry.optional {
                let workloads: Vec<Object> = all.into_iter().map(|controller| controller.workload).collect();
                cx.report(
                    entry
                        .target
                        .clone()
                        .unwrap_or_default()
                        .unmatched(cx, "ingress-gce controller", &workloads),
                );
                continue;
            }
            entry.apply(cx, &controllers, &files);
        }
    }
}

impl Options {
    fn apply(&self, cx: &mut Context, controllers: &[Controller], files: &[conf::ConfFile]) {
        let editable: Vec<&Controller> = controllers
            .iter()
            .filter(|controller| cx.may_edit(&controller.workload))
            .collect();
        let open_files: Vec<&conf::ConfFile> = files
            .iter()
            .filter(|file| file.is_loose() || cx.may_edit(&file.holder))
            .collect();
        let nodes = cx.editable(&[kinds::NODE]);
        cx.fix("sets the configured image", |edit| {
            if let Some(image) = self.image.as_deref() {
                for controller in &editable {
                    edit.draft(&controller.workload)
                        .set(controller.container().image(), image)?;
                }
            }
            open_files.iter().try_for_each(|file| conf::edit(edit, file, self))?;
            nodes::label(edit, &nodes, self)
        });
        let has_settings =
            self.project.is_some() || self.network.is_some() || (self.zone.is_some() && nodes.is_empty());
        if files.is_empty() && has_settings && !self.optional {
            let message =
                "the controller's gce.conf is not in the input, so project, network and zone were not written";
            let help = "add its ConfigMap; or add the file itself, and run with --write, --diff or --check";
            cx.report(Finding::new(code::GCE_CONF_INCOMPLETE, message).help(help));
        }
        review(cx, controllers);
    }
}

fn review(cx: &mut Context, controllers: &[Controller]) {
    let mut serving = cx.stream.of_kinds(&[kinds::NODE]);
    serving.retain(nodes::takes_traffic);
    let mut findings = Vec::new();
    for before in controllers {
        // The image may have changed since.
        let now = cx.stream.get(before.workload.id).as_ref().and_then(Controller::of);
        let controller = now.as_ref().unwrap_or(before);
        findings.extend(checks::unfilled(controller));
        findings.extend(checks::default_backend(cx.stream, controller));
        findings.extend(checks::zoneless(controller, &serving));
    }
    if !controllers.is_empty() {
        findings.extend(checks::default_classes(cx.stream));
    }
    findings.into_iter().for_each(|finding| cx.report(finding));
}
