//! The rendered objects while the overlays accumulate on them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::operator::{KindAndName, OperatorOverlay, OperatorSource};
use super::repeats::Repeat;
use crate::controllers::istio::{Component, components, is_for_rewritten_operator, looks_rendered};
use crate::engine::Context;
use crate::model::{Finding, Id, Object, Severity, code};
use crate::patch::istio::{self, Applied, IstioPatch, Quirk};
use crate::wording::did_you_mean;

/// Every unmatched overlay compares its name with this many at most.
const MOST_GUESSES: usize = 200;

#[derive(Default)]
pub struct IstioRender {
    by_name: BTreeMap<KindAndName, Vec<Object>>,
    /// The names of the objects that istioctl seems to have rendered, by their kinds.
    rendered: BTreeMap<String, BTreeSet<String>>,
    patched: BTreeMap<Id, (Object, Value)>,
    failed: HashSet<Id>,
    pub findings: Vec<Finding>,
    /// The patches of each object whose result no later run could tell from a fresh render.
    pub unrecognisable: HashMap<Id, Vec<Repeat>>,
    /// The first patch that changed each object, or failed on it.
    first_effects: HashMap<Id, Repeat>,
}

impl IstioRender {
    pub fn of(cx: &Context, objects: Vec<Object>, operators: &[&OperatorSource]) -> Self {
        let mut render = Self::default();
        let mut work = Vec::new();
        for operator in operators {
            let components = components(operator.value()).into_iter();
            work.extend(components.map(|component| (component, operator.overlays(&component))));
        }
        let mut own_names: HashSet<&str> = work.iter().map(|(component, _)| component.name()).collect();
        own_names.extend(
            work.iter()
                .flat_map(|(_, overlays)| overlays)
                .map(|overlay| overlay.target.1.as_str()),
        );
        for object in objects {
            // One whose name cannot be read may be the very one that an overlay means.
            if own_names.contains(object.name()) || object.name().is_empty() || looks_rendered(&object) {
                render
                    .rendered
                    .entry(object.kind().to_owned())
                    .or_default()
                    .insert(object.name().to_owned());
            }
            let names: BTreeSet<&str> = object.identities().into_iter().map(|(_, name)| name).collect();
            for name in names {
                render
                    .by_name
                    .entry((object.kind().to_owned(), name.to_owned()))
                    .or_default()
                    .push(object.clone());
            }
        }
        work.iter()
            .for_each(|(component, overlays)| render.component(cx, component, overlays));
        render
    }

    /// Each object that all its patches fit, with what they make of it.
    pub fn results(&self) -> impl Iterator<Item = &(Object, Value)> {
        self.patched
            .values()
            .filter(|(object, _)| !self.failed.contains(&object.id))
    }

    /// The objects that did not come out as they went in, each with the patch to blame.
    pub fn drifts(&self) -> impl Iterator<Item = (Id, &Repeat)> {
        let drifted = self
            .patched
            .iter()
            .filter(|(id, (object, value))| self.failed.contains(id) || object.value() != value);
        drifted.filter_map(|(id, _)| Some((*id, self.first_effects.get(id)?)))
    }

    fn find(&self, cx: &Context, operator: &OperatorSource, component: &Component, key: &KindAndName) -> Vec<Object> {
        let is_related = |object: &Object| match operator {
            OperatorSource::InStream(operator) => cx.stream.are_related(operator, object),
            OperatorSource::Loaded(..) => true,
        };
        let namesakes = self.by_name.get(key).into_iter().flatten();
        namesakes
            .filter(|object| component.may_render(object) && is_related(object))
            .cloned()
            .collect()
    }

    fn component(&mut self, cx: &Context, component: &Component, overlays: &[OperatorOverlay]) {
        for (position, overlay) in overlays.iter().enumerate() {
            let remaining = &overlays[position..];
            match &self.find(cx, overlay.operator, component, &overlay.target)[..] {
                [object] if object.skips(cx.overlay) || self.failed.contains(&object.id) => {}
                [object] => self.apply(overlay, remaining, object),
                [] if self.is_done(cx, component, overlay, remaining) => {}
                [] => self.findings.push(self.unmatched(component, overlay)),
                _ => {
                    let problem = "matches more than one object, so it was not applied";
                    let finding = overlay.finding(code::AMBIGUOUS_REFERENCE, problem);
                    self.findings
                        .push(finding.help("run lbfix on one installation at a time"));
                }
            }
        }
    }

    /// Whether the object is there under a kind, name or namespace that this overlay or a later one gives it.
    fn is_done(
        &self,
        cx: &Context,
        component: &Component,
        overlay: &OperatorOverlay,
        remaining: &[OperatorOverlay],
    ) -> bool {
        let mut key = overlay.target.clone();
        let mut namespace = component.namespace.to_owned();
        for later in remaining {
            if later.target == key {
                key = later.outcome();
                namespace = later.sets(&["metadata", "namespace"]).unwrap_or(namespace);
                let moved = Component {
                    namespace: &namespace,
                    ..*component
                };
                if !self.find(cx, overlay.operator, &moved, &key).is_empty() {
                    return true;
                }
            }
        }
        false
    }

    fn unmatched(&self, component: &Component, overlay: &OperatorOverlay) -> Finding {
        let (kind, name) = &overlay.target;
        let problem = format!(
            "matches no object in the input (namespace {}), so it was not applied",
            component.namespace
        );
        let finding = overlay.finding(code::ISTIO_OVERLAY_UNMATCHED, &problem);
        if self.rendered.is_empty() {
            let help = "istioctl will apply it; to have lbfix do so, add the rendered objects";
            return finding.help(help).with_severity(Severity::Note);
        }
        let named = |kind: &str| self.by_name.get(&(kind.to_owned(), name.clone()))?.first();
        if let Some(object) = named(kind) {
            let help = format!(
                "{object} has another namespace or component than this Istio overlay's, {}",
                component.section
            );
            return finding.help(help);
        }
        if let Some(set) = named("DaemonSet").filter(|_| kind == "Deployment") {
            return finding.help(format!("if it was applied before {set} became one, nothing is missing"));
        }
        let others = self
            .rendered
            .get(kind)
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|other| other != name);
        match others.take(MOST_GUESSES).collect::<Vec<_>>() {
            names if names.is_empty() => finding.help(format!(
                "the input has no {kind} of Istio; check the Istio overlay's kind"
            )),
            names => finding.help(did_you_mean(name, names)),
        }
    }

    fn apply(&mut self, overlay: &OperatorOverlay, remaining: &[OperatorOverlay], object: &Object) {
        let (_, value) = self
            .patched
            .entry(object.id)
            .or_insert_with(|| (object.clone(), object.value().clone()));
        for (index, _) in overlay
            .patches
            .iter()
            .enumerate()
            .filter(|(_, patch)| patch.has_path(&[]))
        {
            let finding = overlay.patch_finding(
                code::ISTIO_OVERLAY_SKIPPED,
                index,
                object,
                "has no path and was skipped",
            );
            self.findings.push(finding.help("give it a path"));
        }
        let repeat = |index: usize| Repeat(overlay.patch_finding(code::ISTIO_OVERLAY_REPEATS, index, object, ""));
        if let Some(index) = first_with_effect(&overlay.patches, value) {
            self.first_effects.entry(object.id).or_insert_with(|| repeat(index));
        }
        let Applied { unrecognisable, quirks } = match istio::apply_all(&overlay.patches, value) {
            Ok(applied) => applied,
            Err((index, reason)) => {
                let problem = format!("does not fit: {reason}");
                let finding = overlay.patch_finding(code::ISTIO_OVERLAY_FAILED, index, object, &problem);
                let in_istio = match is_for_rewritten_operator(overlay.operator.value()) {
                    Some(true) => "this Istio drops the patch in silence and applies the rest",
                    Some(false) => "this Istio fails on it too",
                    None => "up to 1.23 Istio fails on it too, and from 1.24 it drops the patch in silence",
                };
                self.findings.push(finding.help(format!(
                    "correct the path; lbfix left the object as it is, and {in_istio}"
                )));
                self.failed.insert(object.id);
                return;
            }
        };
        for (index, Quirk { problem, help }) in quirks {
            self.findings.push(
                overlay
                    .patch_finding(code::ISTIO_OVERLAY_DIFFERS, index, object, problem)
                    .help(help),
            );
        }
        let is_for_old_istio = is_for_rewritten_operator(overlay.operator.value()) == Some(false);
        if is_for_old_istio && remaining[1..].iter().any(|later| later.target == overlay.target) {
            let problem = "was applied, but up to 1.23 istioctl takes only the last overlay for an object";
            self.findings.push(
                overlay
                    .finding(code::ISTIO_OVERLAY_DIFFERS, problem)
                    .help("move its patches into that one"),
            );
        }

        // Once its object is renamed the overlay matches nothing, so no patch can repeat.
        let is_renamed = remaining
            .iter()
            .any(|later| later.target == overlay.target && later.outcome() != later.target);
        if !is_renamed && !unrecognisable.is_empty() {
            self.unrecognisable
                .entry(object.id)
                .or_default()
                .extend(unrecognisable.into_iter().map(repeat));
        }
        if overlay.outcome() != overlay.target {
            self.by_name
                .entry(overlay.target.clone())
                .or_default()
                .retain(|other| other.id != object.id);
            self.by_name.entry(overlay.outcome()).or_default().push(object.clone());
        }
    }
}

/// The patch that fails on the object, or else the first to change it. None if together they leave it as it is.
fn first_with_effect(patches: &[IstioPatch], object: &Value) -> Option<usize> {
    let mut patched = object.clone();
    match istio::apply_all(patches, &mut patched) {
        Err((index, _)) => Some(index),
        Ok(_) if patched == *object => None,
        Ok(_) => {
            patched = object.clone();
            let changes_it =
                |patch: &IstioPatch| !patch.has_path(&[]) && patch.apply(&mut patched).is_ok() && patched != *object;
            patches.iter().position(changes_it).or(Some(0))
        }
    }
}
