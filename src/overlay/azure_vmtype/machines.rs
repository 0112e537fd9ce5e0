//! Which machines boot with each config, found through the objects that pair a config with its infrastructure.

use std::collections::HashMap;

use super::kinds::{CONFIGS, MACHINE, OWNERS, SCALE_SETS, SINGLE_VMS};
use crate::engine::{Context, Lookup, Stream};
use crate::k8s::validity;
use crate::k8s::view::ObjectReference;
use crate::model::{Fields, Id, Object, Path};

/// Why the command does not suit some machines.
pub enum UnsuitedMachines {
    ScaleSet,
    Windows,
    Unclear(String),
}

/// An object whose machines boot with a config.
pub struct ConfigUser {
    pub owner: Object,
    pub misfit: Option<UnsuitedMachines>,
}

#[derive(Default)]
pub struct Machines {
    by_config: HashMap<Id, Vec<ConfigUser>>,
    /// By kind, namespace and name, where a reference fits several configs equally.
    by_name: HashMap<[String; 3], Vec<ConfigUser>>,
}

impl Machines {
    /// Also reports the mistyped references, which may hide a scale set.
    pub fn survey(cx: &mut Context) -> Self {
        let mut machines = Self::default();
        for owner in cx.stream.of_kinds(&OWNERS) {
            let mistyped = validity::check_spec(&owner).err();
            for BootPair { config, infrastructure } in pairs(&owner) {
                let misfit = match &mistyped {
                    Some(finding) => Some(UnsuitedMachines::Unclear(format!(
                        "its {} has the wrong type",
                        finding.field
                    ))),
                    None => misfit(&owner, infrastructure, cx.stream),
                };
                machines.add(
                    config,
                    ConfigUser {
                        owner: owner.clone(),
                        misfit,
                    },
                    cx.stream,
                );
            }
            if let Some(finding) = mistyped {
                cx.report(finding);
            }
        }
        for vm in cx.stream.of_kinds(&SINGLE_VMS.map(|(kind, _)| kind)) {
            if let Err(finding) = validity::check_spec(&vm) {
                cx.report(finding);
            }
        }
        machines
    }

    fn add(&mut self, config: ObjectReference, user: ConfigUser, stream: &Stream) {
        let Some((kind, _)) = CONFIGS.iter().find(|(kind, _)| config.kind().text() == kind.name) else {
            return;
        };
        let namespace = namespace_of(config, &user.owner);
        let name = config.name().text();
        match stream.find(&user.owner, *kind, namespace, name) {
            Lookup::Found(config) => self.by_config.entry(config.id).or_default().push(user),
            Lookup::Ambiguous => self
                .by_name
                .entry([kind.name, namespace, name].map(String::from))
                .or_default()
                .push(user),
            Lookup::Missing => {}
        }
    }

    pub fn using(&self, config: &Object) -> Vec<&ConfigUser> {
        let key = |(namespace, name)| [config.kind(), namespace, name].map(String::from);
        let by_name = config
            .identities()
            .into_iter()
            .filter_map(|identity| self.by_name.get(&key(identity)));
        self.by_config
            .get(&config.id)
            .into_iter()
            .chain(by_name)
            .flatten()
            .collect()
    }
}

/// A bootstrap config, and the infrastructure that boots with it.
pub struct BootPair<'a> {
    pub config: ObjectReference<'a>,
    pub infrastructure: ObjectReference<'a>,
}

pub fn pairs(owner: &Object) -> Vec<BootPair<'_>> {
    let pair = |config, infrastructure| BootPair {
        config: ObjectReference::new(config),
        infrastructure: ObjectReference::new(infrastructure),
    };
    let spec = &owner["spec"];
    let mut pairs = Vec::new();
    for list in ["machineDeployments", "machinePools"] {
        for class in spec["workers"][list].items() {
            // v1beta2 dropped `template` and renamed `ref`.
            for (links, key) in [(&class["template"], "ref"), (class, "templateRef")] {
                pairs.push(pair(&links["bootstrap"][key], &links["infrastructure"][key]));
            }
        }
    }
    let machine = if owner.is(MACHINE) {
        spec
    } else {
        &spec["template"]["spec"]
    };
    pairs.push(pair(&machine["bootstrap"]["configRef"], &machine["infrastructureRef"]));
    pairs
}

fn misfit(owner: &Object, infrastructure: ObjectReference, stream: &Stream) -> Option<UnsuitedMachines> {
    let kind = infrastructure.kind().text();
    let name = infrastructure.name().text();
    if SCALE_SETS.contains(&kind) {
        return Some(UnsuitedMachines::ScaleSet);
    }
    let (vm_kind, os_type) = SINGLE_VMS.into_iter().find(|(known, _)| known.name == kind)?;
    match stream.find(owner, vm_kind, namespace_of(infrastructure, owner), name) {
        Lookup::Found(vm) if validity::check_spec(&vm).is_err() => {
            Some(UnsuitedMachines::Unclear(format!("{vm} has a field of the wrong type")))
        }
        Lookup::Found(vm) => Path::from(os_type)
            .get(vm.value())
            .text()
            .eq_ignore_ascii_case("windows")
            .then_some(UnsuitedMachines::Windows),
        Lookup::Ambiguous => Some(UnsuitedMachines::Unclear(format!(
            "the input has {kind} {name} more than once"
        ))),
        Lookup::Missing => None,
    }
}

pub fn namespace_of<'a>(reference: ObjectReference<'a>, owner: &'a Object) -> &'a str {
    Some(reference.namespace().text())
        .filter(|stated| !stated.is_empty())
        .unwrap_or(owner.namespace())
}
