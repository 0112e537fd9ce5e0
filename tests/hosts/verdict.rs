//! The promise for sources: what they render after `--write` is what the old render, piped through lbfix, gives.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::samples::{NEW_INGRESS, OLD_INGRESS};
use crate::support::command;
use crate::support::object::{self, kind, label};

#[derive(Default)]
pub struct Verdict {
    pub builds: usize,
    /// The builds that the pipe changes, and those of them that now are as it makes them.
    pub needed: usize,
    pub fixed: usize,
    pub faults: Vec<String>,
    /// The kinds of the objects that were left.
    pub left: BTreeSet<String>,
    pub report: String,
    /// The labels that a new selector must lack, unlike the pipe's.
    pub unselected: Vec<String>,
}

fn piped(build: &str, args: &[String]) -> Vec<Value> {
    object::parse(&command::run(command::lbfix().args(args).args(["--fail-on", "never"]), build).output())
}

impl Verdict {
    pub fn add(&mut self, name: &str, before: &str, after: Option<&str>, args: &[String]) {
        let Some(new) = after.map(object::parse) else {
            return self.faults.push(format!("{name} no longer builds"));
        };
        let (old, mut wanted) = (object::parse(before), piped(before, args));
        let mut migrated = piped(before, &["--only".to_owned(), "api-versions,ingress-v1".to_owned()]);
        for workload in wanted
            .iter_mut()
            .chain(&mut migrated)
            .filter(|one| one["apiVersion"] == "apps/v1")
        {
            let selector = workload
                .pointer_mut("/spec/selector/matchLabels")
                .and_then(Value::as_object_mut);
            selector
                .into_iter()
                .for_each(|selector| selector.retain(|label, _| !self.unselected.contains(label)));
        }
        // An added object takes on the prefix of each overlay, so those are only counted.
        let is_added = |one: &&Value| {
            !old.iter().any(|other| {
                object::name(other) == object::name(one) && (kind(other) == kind(one) || kind(one) == "DaemonSet")
            })
        };
        let added = |objects: &[Value]| {
            objects
                .iter()
                .filter(is_added)
                .map(|one| kind(one).to_owned())
                .collect::<BTreeSet<_>>()
        };
        let mut left: BTreeSet<String> = &added(&wanted) - &added(&new);
        self.faults.extend(
            (&added(&new) - &added(&wanted))
                .iter()
                .map(|kind| format!("{name} gained a {kind}")),
        );
        for one in new.iter().filter(|one| !is_added(one) && !wanted.contains(one)) {
            if old.contains(one) || migrated.contains(one) {
                left.insert(kind(one).to_owned());
            } else {
                self.faults.push(format!(
                    "{name}: {} is wrong:\n{}",
                    label(one),
                    object::diff(&wanted, &new)
                ));
            }
        }
        let kept = |objects: &[Value]| objects.iter().filter(|one| !is_added(one)).count();
        self.faults
            .extend((kept(&new) < kept(&wanted)).then(|| format!("{name} lost an object")));
        self.builds += 1;
        self.needed += usize::from(old != wanted);
        self.fixed += usize::from(old != wanted && left.is_empty());
        self.left.extend(left);
    }
}

#[test]
fn the_judge_can_fail() {
    let verdict = |after: Option<&str>| {
        let mut verdict = Verdict::default();
        verdict.add("probe", OLD_INGRESS, after, &[]);
        (verdict.faults.len(), verdict.left.len(), verdict.fixed)
    };
    assert_eq!(
        [verdict(Some(NEW_INGRESS)), verdict(Some(OLD_INGRESS))],
        [(0, 0, 1), (0, 1, 0)]
    );
    for wrong in [None, Some(""), Some(&NEW_INGRESS.replace("80", "81"))] {
        assert_eq!(verdict(wrong).0, 1, "{wrong:?}");
    }
}
