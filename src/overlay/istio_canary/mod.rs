//! What Argo Rollouts' Istio reconciler does to a Rollout's VirtualServices and DestinationRule, done offline.
//! All of one Rollout's objects change together or not at all.

mod entry;
mod rollout;
mod routes;
mod subsets;
mod weights;

use super::{Overlay, options};
use crate::engine::{Context, Edit};
use crate::k8s::{kinds, names};
use crate::model::{Finding, Kind, Object, Path, Severity, code, is_placeholder};
use crate::patch::source::Loader;
use crate::wording::{did_you_mean, listed};
pub use entry::Options;
use rollout::{ALL_TRAFFIC, ISTIO, Routing};

impl Overlay for Options {
    const NAME: &'static str = "istio-canary";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/istio-canary.md");
    const READS: &'static [Kind] = &[kinds::ROLLOUT, kinds::VIRTUAL_SERVICE, kinds::DESTINATION_RULE];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        check_weight("weight".into(), self.weight)?;
        check_hash("canaryHash".into(), &self.canary_hash)?;
        check_hash("stableHash".into(), &self.stable_hash)?;
        for (index, additional) in self.additional_destinations.iter().enumerate() {
            let at = Path::from("additionalDestinations").index(index);
            let name = &additional.service_name;
            check_weight(at.at("weight"), Some(additional.weight))?;
            check_hash(at.at("podTemplateHash"), &additional.pod_template_hash)?;
            if !names::is_dns_label(name) {
                return Err(
                    options::bad(at.at("serviceName"), "is not a Service's name").help("give it with no domain")
                );
            }
            if self.additional_destinations[..index]
                .iter()
                .any(|earlier| earlier.service_name == *name)
            {
                return Err(options::bad(at.at("serviceName"), format!("repeats `{name}`")).help("keep one of the two"));
            }
        }
        self.additional_destinations
            .sort_by(|a, b| a.service_name.cmp(&b.service_name));
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        for entry in entries {
            let rollouts = match entry.rollouts(cx) {
                Ok(rollouts) => rollouts,
                Err(finding) => {
                    cx.report(finding);
                    continue;
                }
            };
            for rollout in rollouts.iter().filter(|rollout| !rollout.skips(Self::NAME)) {
                let why = match entry.weight {
                    Some(weight) => format!("sends {weight}% of the traffic to the canary of {rollout}"),
                    None => format!("follows {rollout}"),
                };
                cx.fix(&why, |edit| entry.reconcile(rollout, edit));
            }
        }
    }
}

fn check_weight(option: Path, weight: Option<i64>) -> Result<(), Finding> {
    match weight.filter(|weight| !(0..=ALL_TRAFFIC).contains(weight)) {
        Some(weight) => {
            Err(options::bad(option, format!("cannot be {weight}")).help("give a percentage from 0 to 100"))
        }
        None => Ok(()),
    }
}

fn check_hash(option: Path, hash: &Option<String>) -> Result<(), Finding> {
    if hash
        .as_ref()
        .is_none_or(|hash| names::is_label_value(hash) || is_placeholder(hash))
    {
        return Ok(());
    }
    Err(options::bad(option, "is not a label value")
        .help("copy it from the ReplicaSet's label `rollouts-pod-template-hash`"))
}

impl Options {
    /// An entry that only validates may mean many Rollouts; one that moves traffic must mean exactly one.
    fn rollouts(&self, cx: &Context) -> Result<Vec<Object>, Finding> {
        let all = cx.stream.of_kinds(&[kinds::ROLLOUT]);
        let is_meant = |rollout: &&Object| match &self.rollout {
            None => !Path::from(ISTIO).get(rollout.value()).is_null(),
            Some(wanted) => {
                let is_wanted = |(namespace, name)| name == wanted || wanted.split_once('/') == Some((namespace, name));
                rollout.identities().into_iter().any(is_wanted)
            }
        };
        let meant: Vec<Object> = all.iter().filter(is_meant).cloned().collect();
        if meant.is_empty() {
            let what = self.rollout.as_deref().unwrap_or("that routes through Istio");
            let help = match &self.rollout {
                Some(wanted) if !all.is_empty() => {
                    let spelled = |rollout: &Object| {
                        if wanted.contains('/') {
                            qualified(rollout)
                        } else {
                            rollout.name().to_owned()
                        }
                    };
                    let names: Vec<String> = all.iter().map(spelled).collect();
                    did_you_mean(wanted, names.iter().map(String::as_str))
                }
                _ => "pass it to lbfix together with its VirtualServices".to_owned(),
            };
            return Err(Finding::new(code::TARGET_UNMATCHED, format!("the input has no Rollout {what}")).help(help));
        }
        if meant.len() > 1 && (self.weight.is_some() || self.has_hash()) {
            let names = listed(meant.iter().take(2).map(qualified));
            let message = format!(
                "the istio-canary entry fits {} Rollouts, such as {names}, so none is changed",
                meant.len()
            );
            let help = "set `rollout` to one `namespace/name`, and pass lbfix one environment at a time";
            return Err(Finding::new(code::AMBIGUOUS_REFERENCE, message)
                .help(help)
                .with_severity(Severity::Error));
        }
        Ok(meant)
    }

    fn reconcile(&self, rollout: &Object, edit: &mut Edit) -> Result<(), Finding> {
        let routing = Routing::read(rollout)?;
        match routing.destination_rule(edit.stream)? {
            Some(rule) if self.has_hash() => {
                let draft = edit
                    .draft(&rule)
                    .because(format!("selects the pods of {rollout} by their hashes"));
                subsets::update(draft, &routing, self)?
                    .into_iter()
                    .for_each(|warning| edit.report(warning));
            }
            None if self.canary_hash.is_some() || self.stable_hash.is_some() => {
                let message = "the hashes have no effect, as it splits by host and names no destinationRule";
                edit.report(rollout.finding(code::CANARY_SPLIT, ISTIO, message));
            }
            _ => {}
        }
        for (service, selection) in routing.virtual_services(edit.stream)? {
            let draft = edit.draft(&service);
            let chosen = routes::choose(draft, selection, &routing)?;
            let findings = match self.weight {
                _ if chosen.is_empty() => vec![routes::none_chosen(&service, rollout)],
                Some(weight) => weights::set(draft, &chosen, weight, &routing, self)?,
                None => chosen
                    .iter()
                    .map(|route| weights::present_split(draft, route))
                    .collect(),
            };
            findings.into_iter().for_each(|finding| edit.report(finding));
        }
        Ok(())
    }
}

fn qualified(rollout: &Object) -> String {
    format!("{}/{}", rollout.namespace(), rollout.name())
}
