//! The fixes that are withheld.

use std::collections::HashSet;

use super::BuildGoal;
use super::document::{At, DocumentId};
use crate::config::Config;
use crate::model::{ObjectName, Path};
use crate::sources::pipe::{FixReasons, is_migration, only_migrates};
use crate::sources::withhold::{Allowed, Limits, MAX_ROUNDS, completes_others, needs_completion};

#[derive(Clone)]
pub enum Why {
    /// An edit falls in a document that cannot be written.
    Unwritable(DocumentId),
    /// The effect of this entry is unknown.
    UnknownEffect(At),
    /// The overlay changes it for another build, and not for this one.
    NotWanted(&'static str),
    /// The overlay changes it for this build, and not for its base.
    OnlyWanted(&'static str),
    /// This entry would have to change for it, and stay for another object.
    Shared(At),
    /// This patch does not apply to it now, and would start to.
    Revives(At),
    /// kustomize would fail at this entry.
    Breaks(At),
    /// The first field that is not as it must be, and how; nothing if it is missing.
    Differs(Path, String),
    Duplicate(ObjectName),
    /// These three are about an object that the fix adds.
    NoPlace(ObjectName),
    Altered(ObjectName),
    Surplus(ObjectName),
    /// It goes with another fix that is withheld.
    Dependent,
    /// What the real kustomize showed.
    Disproved(String),
}

#[derive(Clone)]
pub struct TreeRefusal {
    /// The build and the item in which it showed. The item may be another object's, if that one suffers.
    pub goal: usize,
    pub position: usize,
    pub source: DocumentId,
    /// The fixes at stake.
    pub reasons: FixReasons,
    pub why: Why,
}

#[derive(Default)]
pub struct Holds {
    pub limits: Limits<DocumentId>,
    /// The refusal behind each hold.
    pub causes: Vec<TreeRefusal>,
    rounds: usize,
}

impl Holds {
    /// Allows each refused object less, and returns those objects.
    pub fn tighten(
        &mut self,
        mut refusals: Vec<TreeRefusal>,
        goals: &[BuildGoal],
        config: &Config,
    ) -> HashSet<DocumentId> {
        self.rounds += 1;
        let mut tightened = HashSet::new();
        let mut seen = HashSet::new();
        let incomplete = refusals
            .iter()
            .filter(|refusal| completes_others(&refusal.reasons) && seen.insert(refusal.goal));
        let dependent: Vec<TreeRefusal> = incomplete
            .flat_map(|refusal| bystanders(refusal.goal, goals, &Why::Dependent))
            .collect();
        refusals.extend(
            dependent
                .into_iter()
                .filter(|other| needs_completion(&other.reasons, config)),
        );
        refusals.iter().for_each(|refusal| self.hold(refusal, &mut tightened));

        // An object that does not change itself can only suffer from a change to another.
        let first = &refusals[0];
        if tightened.is_empty() {
            bystanders(first.goal, goals, &first.why)
                .iter()
                .for_each(|refusal| self.hold(refusal, &mut tightened));
        }
        if tightened.is_empty() || self.rounds >= MAX_ROUNDS {
            let all = (0..goals.len()).flat_map(|goal| bystanders(goal, goals, &Why::Dependent));
            all.for_each(|refusal| self.hold(&refusal, &mut tightened));
        }
        tightened
    }

    fn hold(&mut self, refusal: &TreeRefusal, tightened: &mut HashSet<DocumentId>) {
        if matches!(refusal.why, Why::NoPlace(_) | Why::Altered(_) | Why::Surplus(_)) {
            if self.limits.bar(refusal.source, &refusal.reasons) {
                tightened.insert(refusal.source);
                self.causes.push(refusal.clone());
            }
            return;
        }
        let is_migration_at_fault =
            matches!(refusal.why, Why::NotWanted(name) | Why::OnlyWanted(name) if is_migration(name));
        let allowed = if only_migrates(&refusal.reasons) || is_migration_at_fault {
            Allowed::Nothing
        } else {
            Allowed::Migrations
        };
        let is_tighter = self.limits.allows_more_than(refusal.source, allowed);
        if is_tighter && !refusal.reasons.is_empty() && tightened.insert(refusal.source) {
            self.limits.allow(refusal.source, allowed);
            self.causes.push(TreeRefusal {
                reasons: allowed.forbidden(&refusal.reasons),
                ..refusal.clone()
            });
        }
    }
}

/// A refusal of each object that still changes in this build.
pub fn bystanders(goal: usize, goals: &[BuildGoal], why: &Why) -> Vec<TreeRefusal> {
    let (items, wanted) = (&goals[goal].old.items, goals[goal].wanted());
    let refusal = |position: usize| TreeRefusal {
        goal,
        position,
        source: items[position].source,
        reasons: wanted.reasons(position),
        why: why.clone(),
    };
    wanted.touched().map(refusal).collect()
}
