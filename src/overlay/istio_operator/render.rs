//! The rendered objects while the overlays accumulate on them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::operator::{Item, KindAndName, Operator};
use crate::k8s::istio::{Component, is_for_rewritten_operator};
use crate::k8s::kinds;
use crate::model::{Context, Finding, Id, Object, Purpose, Severity, code, did_you_mean};
use crate::patch::istio::{self, Applied, Patch, Quirk};

/// Every unmatched overlay compares its name with this many at most.
const MOST_GUESSES: usize = 200;

pub struct Render {
    by_name: BTreeMap<KindAndName, Vec<Object>>,
    patched: BTreeMap<Id, (Object, Value)>,
    failed: HashSet<Id>,
}

impl Render {
    pub fn new(cx: &Context) -> Self {
        let mut by_name = BTreeMap::<KindAndName, Vec<Object>>::new();
        let is_rendered = |object: &Object| object.purpose == Purpose::Manifest && !object.is(kinds::ISTIO_OPERATOR);
        for object in cx.stream.matching(is_rendered) {
            let names: BTreeSet<&str> = object.identities().into_iter().map(|(_, name)| name).collect();
            for name in names {
                by_name.entry((object.kind().to_owned(), name.to_owned())).or_default().push(object.clone());
            }
        }
        Self { by_name, patched: BTreeMap::new(), failed: HashSet::new() }
    }

    fn find(&self, cx: &Context, operator: &Operator, component: &Component, key: &KindAndName) -> Vec<Object> {
        let is_related = |object: &Object| match operator {
            Operator::InStream(operator) => cx.stream.are_related(operator, object),
            Operator::Loaded(..) => true,
        };
        let namesakes = self.by_name.get(key).into_iter().flatten();
        namesakes.filter(|object| component.may_render(object) && is_related(object)).cloned().collect()
    }

    pub fn component(&mut self, cx: &mut Context, component: &Component, overlays: &[Item]) {
        for (position, overlay) in overlays.iter().enumerate() {
            let remaining = &overlays[position..];
            match &self.find(cx, overlay.operator, component, &overlay.target)[..] {
                [object] if object.skips(cx.overlay) || self.failed.contains(&object.id) => {}
                [object] => self.apply(cx, overlay, remaining, object),
                [] if self.is_done(cx, component, overlay, remaining) => {}
                [] => cx.report(self.unmatched(component, overlay)),
                _ => {
                    let problem = "matches more than one object, so it was not applied";
                    let finding = overlay.finding(code::AMBIGUOUS_REFERENCE, problem);
                    cx.report(finding.help("run lbfix on one installation at a time"));
                }
            }
        }
    }

    /// Whether the object is there under a kind, name or namespace that this overlay or a later one gives it.
    fn is_done(&self, cx: &Context, component: &Component, overlay: &Item, remaining: &[Item]) -> bool {
        let mut key = overlay.target.clone();
        let mut namespace = component.namespace.to_owned();
        for later in remaining {
            if later.target == key {
                key = later.outcome();
                namespace = later.sets(&["metadata", "namespace"]).unwrap_or(namespace);
                let moved = Component { namespace: &namespace, ..*component };
                if !self.find(cx, overlay.operator, &moved, &key).is_empty() {
                    return true;
                }
            }
        }
        false
    }

    fn unmatched(&self, component: &Component, overlay: &Item) -> Finding {
        let (kind, name) = &overlay.target;
        let problem =
            format!("matches no object in the input (namespace {}), so it was not applied", component.namespace);
        let finding = overlay.finding(code::ISTIO_OVERLAY_UNMATCHED, &problem);
        if self.by_name.is_empty() {
            let help = "istioctl will apply it; to have lbfix do so, add the rendered objects";
            return finding.help(help).with_severity(Severity::Note);
        }
        let named = |kind: &str| self.by_name.get(&(kind.to_owned(), name.clone()))?.first();
        if let Some(object) = named(kind) {
            let help =
                format!("{object} has another namespace or component than this overlay's, {}", component.section);
            return finding.help(help);
        }
        if let Some(set) = named("DaemonSet").filter(|_| kind == "Deployment") {
            return finding.help(format!("if it was applied before {set} became one, nothing is missing"));
        }
        let of_kind = self.by_name.range((kind.clone(), String::new())..).take_while(|(key, _)| key.0 == *kind);
        let others = of_kind.map(|(key, _)| key.1.as_str()).filter(|other| other != name);
        match others.take(MOST_GUESSES).collect::<Vec<_>>() {
            names if names.is_empty() => finding.help(format!("the input has no {kind}; check the overlay's kind")),
            names => finding.help(did_you_mean(name, names)),
        }
    }

    fn apply(&mut self, cx: &mut Context, overlay: &Item, remaining: &[Item], object: &Object) {
        let (_, value) = self.patched.entry(object.id).or_insert_with(|| (object.clone(), object.value().clone()));
        for (index, _) in overlay.patches.iter().enumerate().filter(|(_, patch)| patch.has_path(&[])) {
            let finding =
                overlay.patch_finding(code::ISTIO_OVERLAY_SKIPPED, index, object, "has no path and was skipped");
            cx.report(finding.help("give it a path"));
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
                cx.report(finding.help(format!("correct the path; lbfix left the object as it is, and {in_istio}")));
                self.failed.insert(object.id);
                return;
            }
        };
        for (index, Quirk { problem, help }) in quirks {
            cx.report(overlay.patch_finding(code::ISTIO_OVERLAY_DIFFERS, index, object, problem).help(help));
        }
        let is_for_old_istio = is_for_rewritten_operator(overlay.operator.value()) == Some(false);
        if is_for_old_istio && remaining[1..].iter().any(|later| later.target == overlay.target) {
            let problem = "was applied, but up to 1.23 istioctl takes only the last overlay for an object";
            cx.report(overlay.finding(code::ISTIO_OVERLAY_DIFFERS, problem).help("move its patches into that one"));
        }

        // Once its object is renamed the overlay matches nothing, so no patch can repeat.
        let is_renamed =
            remaining.iter().any(|later| later.target == overlay.target && later.outcome() != later.target);
        let repeating = if is_renamed {
            Vec::new()
        } else if unrecognisable.is_empty() {
            Vec::from_iter(first_to_drift(&overlay.patches, value))
        } else {
            unrecognisable
        };
        for index in repeating {
            let problem = "cannot be recognised as done, so another run may apply it again";
            let help = "select items by [key:value] and append whole items, or run lbfix only on a fresh render";
            cx.report(overlay.patch_finding(code::ISTIO_OVERLAY_REPEATS, index, object, problem).help(help));
        }
        if overlay.outcome() != overlay.target {
            self.by_name.entry(overlay.target.clone()).or_default().retain(|other| other.id != object.id);
            self.by_name.entry(overlay.outcome()).or_default().push(object.clone());
        }
    }

    pub fn commit(self, cx: &mut Context) {
        for (object, value) in self.patched.into_values().filter(|(object, _)| !self.failed.contains(&object.id)) {
            cx.fix("applies the IstioOperator's k8s.overlays", |edit| {
                edit.draft(&object).value = value;
                Ok(())
            });
        }
    }
}

/// The patch to blame, if a second run would fail or change the object again.
fn first_to_drift(patches: &[Patch], done: &Value) -> Option<usize> {
    let mut again = done.clone();
    match istio::apply_all(patches, &mut again) {
        Err((index, _)) => Some(index),
        Ok(_) if again == *done => None,
        Ok(_) => {
            again = done.clone();
            patches.iter().position(|patch| !patch.has_path(&[]) && patch.apply(&mut again).is_ok() && again != *done)
        }
    }
}
