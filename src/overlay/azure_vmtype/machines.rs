//! Which machines boot with each config, found through the objects that pair a config with its infrastructure.

use std::collections::HashMap;

use serde_json::Value;

use super::kinds::{CONFIGS, MACHINE, OWNERS, SCALE_SETS, SINGLE_VMS};
use crate::k8s::validity;
use crate::model::{Context, Fields, Id, Lookup, Object, Path, Stream};

/// Why the command does not suit some machines.
pub enum Misfit {
    ScaleSet,
    Windows,
    Unclear(String),
}

pub struct User {
    pub owner: Object,
    pub misfit: Option<Misfit>,
}

#[derive(Default)]
pub struct Machines {
    by_config: HashMap<Id, Vec<User>>,
    /// By kind, namespace and name, where a reference fits several configs equally.
    by_name: HashMap<[String; 3], Vec<User>>,
}

impl Machines {
    /// Also reports the mistyped references, which may hide a scale set.
    pub fn survey(cx: &mut Context) -> Self {
        let mut machines = Self::default();
        for owner in cx.stream.of_kinds(&OWNERS) {
            let mistyped = validity::check_spec(&owner).err();
            for (config, infrastructure) in pairs(&owner) {
                let misfit = match &mistyped {
                    Some(finding) => Some(Misfit::Unclear(format!("its {} has the wrong type", finding.field))),
                    None => misfit(&owner, infrastructure, cx.stream),
                };
                machines.add(config, User { owner: owner.clone(), misfit }, cx.stream);
            }
            mistyped.into_iter().for_each(|finding| cx.report(finding));
        }
        for vm in cx.stream.of_kinds(&SINGLE_VMS.map(|(kind, _)| kind)) {
            validity::check_spec(&vm).unwrap_or_else(|finding| cx.report(finding));
        }
        machines
    }

    fn add(&mut self, config: &Value, user: User, stream: &Stream) {
        let Some((kind, _)) = CONFIGS.iter().find(|(kind, _)| config["kind"] == kind.name) else { return };
        let (namespace, name) = (namespace_of(config, &user.owner), config["name"].text());
        match stream.find(&user.owner, *kind, namespace, name) {
            Lookup::Found(config) => self.by_config.entry(config.id).or_default().push(user),
            Lookup::Ambiguous => {
                self.by_name.entry([kind.name, namespace, name].map(String::from)).or_default().push(user)
            }
            Lookup::Missing => {}
        }
    }

    pub fn using(&self, config: &Object) -> Vec<&User> {
        let key = |(namespace, name)| [config.kind(), namespace, name].map(String::from);
        let by_name = config.identities().into_iter().filter_map(|identity| self.by_name.get(&key(identity)));
        self.by_config.get(&config.id).into_iter().chain(by_name).flatten().collect()
    }
}

/// Each reference to a bootstrap config, with the one to the infrastructure that boots with it.
pub fn pairs(owner: &Object) -> Vec<(&Value, &Value)> {
    let spec = &owner["spec"];
    let machine = if owner.is(MACHINE) { spec } else { &spec["template"]["spec"] };
    let classes = ["machineDeployments", "machinePools"].into_iter().flat_map(|list| spec["workers"][list].items());
    let of_classes = classes.flat_map(|class| {
        // v1beta2 dropped `template` and renamed `ref`.
        [(&class["template"], "ref"), (class, "templateRef")]
            .map(|(links, key)| (&links["bootstrap"][key], &links["infrastructure"][key]))
    });
    of_classes.chain([(&machine["bootstrap"]["configRef"], &machine["infrastructureRef"])]).collect()
}

fn misfit(owner: &Object, infrastructure: &Value, stream: &Stream) -> Option<Misfit> {
    let (kind, name) = (infrastructure["kind"].text(), infrastructure["name"].text());
    if SCALE_SETS.contains(&kind) {
        return Some(Misfit::ScaleSet);
    }
    let (vm_kind, os_type) = SINGLE_VMS.into_iter().find(|(known, _)| known.name == kind)?;
    match stream.find(owner, vm_kind, namespace_of(infrastructure, owner), name) {
        Lookup::Found(vm) if validity::check_spec(&vm).is_err() => {
            Some(Misfit::Unclear(format!("{vm} has a field of the wrong type")))
        }
        Lookup::Found(vm) => {
            Path::from(os_type).get(vm.value()).text().eq_ignore_ascii_case("windows").then_some(Misfit::Windows)
        }
        Lookup::Ambiguous => Some(Misfit::Unclear(format!("the input has {kind} {name} more than once"))),
        Lookup::Missing => None,
    }
}

pub fn namespace_of<'a>(reference: &'a Value, owner: &'a Object) -> &'a str {
    Some(reference["namespace"].text()).filter(|stated| !stated.is_empty()).unwrap_or(owner.namespace())
}
