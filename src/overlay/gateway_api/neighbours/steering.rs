//! An Ingress that another controller makes or steers stays: a route beside it would not follow.

use std::collections::HashMap;

use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{FlaggerCanary, Metadata, NginxRollout};
use crate::model::{Object, Problem};
use crate::overlay::gateway_api::remarks::Remarks;

/// The Rollouts and Flagger's Canaries, by the Ingress that each names.
pub struct Steering(HashMap<NamespacedName, Vec<Object>>);

impl Steering {
    pub fn of(stream: &Stream) -> Self {
        let mut by_ingress = HashMap::<NamespacedName, Vec<Object>>::new();
        for object in stream.of_kinds(&[kinds::ROLLOUT, kinds::FLAGGER_CANARY]) {
            let names = NginxRollout::of(&object)
                .stable_ingresses()
                .chain(FlaggerCanary::of(&object).ingress().name().as_str());
            for name in names {
                by_ingress
                    .entry(NamespacedName::new(object.namespace(), name))
                    .or_default()
                    .push(object.clone());
            }
        }
        Self(by_ingress)
    }

    pub fn check(&self, stream: &Stream, ingress: &Object, remarks: &mut Remarks) {
        let identities = ingress.identities();
        let mut naming = identities
            .iter()
            .filter_map(|(namespace, name)| self.0.get(&NamespacedName::new(namespace, name)))
            .flatten();
        if let Some(steerer) = naming.find(|steerer| stream.are_related(steerer, ingress)) {
            let problem =
                Problem::new(format!("{steerer} steers the Ingress, and would not steer a route")).at("metadata.name");
            let help = "move it by hand, together with that tool's settings for Gateway API";
            remarks.block(
                &format!("a {} that steers it", steerer.kind()),
                ingress,
                problem.help(help),
            );
        }
        if let Some(owner) = Metadata::of(ingress).controlling_owner() {
            let message = format!(
                "{} {} makes the Ingress, and would not keep a route up to date",
                owner.kind().text(),
                owner.name().text()
            );
            remarks.block(
                "an owner",
                ingress,
                Problem::new(message).at(owner).help("have the owner make a route"),
            );
        }
    }
}
