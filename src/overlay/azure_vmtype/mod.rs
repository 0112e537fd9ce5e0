//! Forces `vmType: standard` on Azure machines that Cluster API boots with kubeadm.
//! The Azure provider generates azure.json inside the cluster, so the only place to change it is a command at boot.

mod kinds;
mod machines;
mod scale_sets;
mod security_group;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::engine::{Context, Draft};
use crate::k8s::target::Target;
use crate::k8s::validity;
use crate::model::{Fields, Finding, Kind, Object, Path, Severity, code};
use kinds::{CONFIGS, CONTROL_PLANE_TEMPLATE};
use machines::{Machines, UnsuitedMachines};
use scale_sets::ScaleSets;

const COMMAND: &str = r#"if [ -f /etc/kubernetes/azure.json ]; then sed -i 's/"vmType": "vmss"/"vmType": "standard"/' /etc/kubernetes/azure.json; fi"#;
const WINDOWS_FILE: &str = "c:/k/azure.json";
const WHY: &str = "with `vmType: vmss` on single VMs, LoadBalancer Services can stay pending";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The bootstrap configs to change; by default, all.
    target: Option<Target>,
    /// A target that matches nothing is no error.
    #[serde(default)]
    optional: bool,
}

impl Overlay for Options {
    const NAME: &'static str = "azure-vmtype";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/azure-vmtype.md");
    const READS: &'static [Kind] = kinds::ALL;

    fn run(entries: &[Self], cx: &mut Context) {
        let configs = cx.stream.of_kinds(&CONFIGS.map(|(kind, _)| kind));
        for entry in entries.iter().filter(|entry| !entry.optional) {
            if !configs.iter().any(|config| entry.selects(config)) {
                cx.report(entry.unmatched(cx, &configs));
            }
        }

        let machines = Machines::survey(cx);
        let scale_sets = ScaleSets::survey(cx);
        let mut has_changed = false;
        for config in &configs {
            if config.skips(Self::NAME) || !entries.iter().any(|entry| entry.selects(config)) {
                continue;
            }
            let Some((_, settings)) = CONFIGS.into_iter().find(|(kind, _)| config.is(*kind)) else {
                continue;
            };
            let settings = Path::from(settings);
            if let Some(scale_set) = scale_sets.beside(cx.stream, config, &machines.using(config)) {
                let is_named = entries.iter().any(|entry| entry.names(config));
                cx.report(mixed_cluster(
                    config,
                    scale_set,
                    is_named || has_command(config, &settings),
                ));
                if !is_named {
                    continue;
                }
            }
            has_changed |= repair(config, &settings, &machines, cx);
        }
        if has_changed {
            let message = "the command runs at boot, so machines that exist already keep `vmType: vmss`";
            let help = "replace them: a KubeadmControlPlane does so by itself, a MachineDeployment on `clusterctl alpha rollout restart`";
            cx.report(Finding::new(code::AZURE_ROLLOUT, message).help(help));
        }
        security_group::report(cx);
    }
}

impl Options {
    fn selects(&self, config: &Object) -> bool {
        self.target.as_ref().unwrap_or(&Target::default()).matches(config)
    }

    fn names(&self, config: &Object) -> bool {
        self.target
            .as_ref()
            .is_some_and(|target| target.name.is_some() && target.matches(config))
    }

    fn unmatched(&self, cx: &Context, configs: &[Object]) -> Finding {
        if let Some(target) = &self.target {
            return target.unmatched(cx, "kubeadm config or control plane", configs);
        }
        Finding::new(
            code::AZURE_LEFT_OUT,
            "the input has no kubeadm config or control plane to change",
        )
        .help("give lbfix the Cluster API manifests of the cluster, not those that run in it")
    }
}

fn has_command(config: &Object, settings: &Path) -> bool {
    settings
        .at("preKubeadmCommands")
        .get(config.value())
        .texts()
        .any(|command| command == COMMAND)
}

fn mixed_cluster(control_plane: &Object, scale_set: &Object, gets_command: bool) -> Finding {
    let reason = format!(
        "the cloud provider runs on this control plane, and under `vmType: standard` it cannot see the scale-set nodes of {scale_set}"
    );
    let finding = |message: String| control_plane.finding(code::AZURE_MIXED_CLUSTER, "metadata.name", message);
    if gets_command {
        finding(format!("it has the command, but {reason}"))
            .help("remove the command, unless that scale set is in another cluster")
    } else {
        finding(format!("left out, as {reason}"))
            .help("`vmss` serves a mixed cluster; to change it all the same, give its name as the `target`")
    }
}

/// Returns whether the config changed.
fn repair(config: &Object, settings: &Path, machines: &Machines, cx: &mut Context) -> bool {
    let commands = settings.at("preKubeadmCommands");
    let has_command = has_command(config, settings);
    let mistyped = validity::check_spec(config).err();
    if let Some(finding) = mistyped.or_else(|| left_out(config, settings, has_command, machines)) {
        cx.report(finding);
        return false;
    }
    let succeeded = cx.fix(WHY, |edit| {
        add_command(edit.draft(config), &commands)?;
        if config.is(CONTROL_PLANE_TEMPLATE) && !has_command {
            let message = "this kind is immutable, so a cluster that has it already will refuse the edit";
            let help = "give it a new name, and point the ClusterClass at that";
            edit.report(config.finding(code::AZURE_ROLLOUT, "metadata.name", message).help(help));
        }
        Ok(())
    });
    succeeded && !has_command
}

fn add_command(draft: &mut Draft, commands: &Path) -> Result<(), Finding> {
    let odd_item = draft
        .get(commands)
        .items_at(commands)
        .find(|(_, command)| !command.is_string());
    if let Some((at, _)) = odd_item {
        let message = format!("{at} must be a string, so the object cannot be repaired");
        return Err(draft
            .finding(code::WRONG_TYPE, at, message)
            .help("put quotes around the command, or remove the item"));
    }
    draft.include(commands, COMMAND)
}

/// Says why the command would be wrong in this config, if it would.
fn left_out(config: &Object, settings: &Path, has_command: bool, machines: &Machines) -> Option<Finding> {
    let users = machines.using(config);
    let misfit = users.iter().find_map(|user| Some((&user.owner, user.misfit.as_ref()?)));
    let files = settings.at("files").get(config.value()).items();
    let is_for_windows = files.iter().any(|file| {
        file["path"]
            .text()
            .replace('\\', "/")
            .eq_ignore_ascii_case(WINDOWS_FILE)
    });
    let reason = match misfit {
        Some((owner, UnsuitedMachines::ScaleSet)) => {
            format!("{owner} uses it for a scale set, where `vmType: standard` is wrong")
        }
        Some((owner, UnsuitedMachines::Windows)) => {
            format!("{owner} uses it for Windows, which keeps the file at {WINDOWS_FILE}")
        }
        Some((owner, UnsuitedMachines::Unclear(why))) if !has_command => {
            let message = format!("left out, as it is unclear which machines {owner} boots with it: {why}");
            let finding = config
                .finding(code::AZURE_LEFT_OUT, "metadata.name", message)
                .with_severity(Severity::Warning);
            return Some(finding.help("correct that and run lbfix again"));
        }
        None if is_for_windows => format!("it writes {WINDOWS_FILE}, so it is for Windows"),
        _ => return None,
    };
    let finding = |message: String| config.finding(code::AZURE_LEFT_OUT, "metadata.name", message);
    Some(if has_command {
        finding(format!("it has the command, but {reason}"))
            .help("remove the command")
            .with_severity(Severity::Warning)
    } else if let Some(user) = users.iter().find(|user| misfit.is_some() && user.misfit.is_none()) {
        finding(format!(
            "left out, as {reason}; so the single VMs of {} keep `vmType: vmss`",
            user.owner
        ))
        .help("give those a copy of the config under another name")
        .with_severity(Severity::Warning)
    } else {
        finding(format!("left out, as {reason}"))
    })
}
