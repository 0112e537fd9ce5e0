//! With `keepIngress: false`: switches a release's Ingresses off in its values.

use super::values_edit::ValuesEdit;
use super::{Fulfilled, MovingIngress, ReleaseEdits, ReleaseTrial, RenderChange, Way};
use crate::model::{ObjectName, Path, Problem};
use crate::sources::clusters::carry::{ClusterRefusal, Restraint};
use crate::sources::helm::route_template::WITHOUT_INGRESS;

impl ReleaseTrial<'_, '_> {
    /// The Ingresses are those of one block. Returns a refusal for each that must stay.
    pub(super) fn switch_off(&mut self, ingresses: &[&MovingIngress]) -> Vec<ClusterRefusal> {
        let change = |ingress: &MovingIngress| self.goal().wanted.changes.get(&ingress.position);
        let changed = ingresses
            .iter()
            .filter_map(|ingress| Some((*ingress, change(ingress)?.after.is_null())));
        let (spent, cut): (Vec<_>, Vec<_>) = changed.partition(|(_, is_removed)| *is_removed);
        let [spent, cut] = [spent, cut].map(|all| all.into_iter().map(|(ingress, _)| ingress).collect::<Vec<_>>());

        let mut refusals = self.keep(
            &cut,
            "some of its hosts have not moved",
            "run lbfix again once they have",
        );
        let judge = |change: &RenderChange| {
            let is_spent = |lost| {
                spent
                    .iter()
                    .any(|ingress| ObjectName::of(ingress.value) == ObjectName::of(lost))
            };
            let is_all =
                change.gained.is_empty() && change.lost.len() == spent.len() && change.lost.iter().all(is_spent);
            is_all.then(Fulfilled::default)
        };
        let is_off = spent.is_empty()
            || self.switches(&spent).into_iter().enumerate().any(|(number, edits)| {
                let way = (Way::Switch(number), "routes replace the Ingress");
                edits.is_some_and(|edits| self.attempt(way, spent[0].position, edits, judge))
            });
        if !is_off {
            let why = "no value that lbfix can write takes it away and leaves all else in the render as it is";
            refusals.extend(self.keep(
                &spent,
                why,
                "switch it off yourself, and set what the chart derives from it, such as its own URL",
            ));
        }
        refusals
    }

    fn keep(&self, ingresses: &[&MovingIngress], why: &str, help: &str) -> Vec<ClusterRefusal> {
        let release = &self.carrier.clusters.parts[self.part].name;
        let refusal = |ingress: &&MovingIngress| ClusterRefusal {
            cluster: self.cluster,
            object: ingress.position,
            restraint: Restraint::Keep(Problem::new(format!("it stays in {release}, as {why}")).help(help)),
        };
        ingresses.iter().map(refusal).collect()
    }

    /// `enabled: false` goes where the host is written. If a later file switches the Ingress on, it goes there.
    fn switches(&self, ingresses: &[&MovingIngress]) -> [Option<ReleaseEdits>; 3] {
        let switch = |ingress: &MovingIngress, is_beside_host: bool| {
            let block = &ingress.block;
            let field = block.field.as_ref()?;
            let field = block
                .id
                .as_ref()
                .map_or(field.clone(), |id| field.key(id))
                .at("enabled");
            let anchor = if is_beside_host {
                block.anchor.clone()
            } else {
                field.clone()
            };
            Some(ValuesEdit::set(&anchor, field, false.into()))
        };
        let for_all = |is_beside_host: bool| {
            let values = ingresses.iter().map(|ingress| switch(ingress, is_beside_host));
            Some(ReleaseEdits {
                values: values.collect::<Option<_>>()?,
                ..ReleaseEdits::default()
            })
        };
        [for_all(true), for_all(false), self.switches_in_templates(ingresses)]
    }

    /// The routes of lbfix's own template are under the conditions of the Ingress, which so needs one more.
    fn switches_in_templates(&self, ingresses: &[&MovingIngress]) -> Option<ReleaseEdits> {
        let mut edits = ReleaseEdits::default();
        for ingress in ingresses {
            let own = self.template_of(ingress).filter(|own| self.has_route_template(own))?;
            let field = Path::default().key(&own.key()).key(WITHOUT_INGRESS);
            edits
                .values
                .push(ValuesEdit::set(&ingress.block.anchor, field, true.into()));
            edits.files.insert(own.path.to_owned(), own.with_switch());
        }
        Some(edits)
    }
}
