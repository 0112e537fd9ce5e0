//! The fixes that are withheld.

use std::collections::BTreeSet;

use super::edit::Obstacle;
use super::goal::RenderGoal;
use super::render::TemplateDocument;
use crate::config::Config;
use crate::sources::pipe::{FixReasons, only_migrates};
use crate::sources::withhold::{Allowed, Limits, MAX_ROUNDS, completes_others, needs_completion};

/// A change of one object, or an object that is added beside it.
#[derive(Clone)]
pub struct Fix {
    pub goal: usize,
    pub position: usize,
    pub source: TemplateDocument,
    /// Its position among the goal's wanted additions.
    pub addition: Option<usize>,
    pub reasons: FixReasons,
}

impl Fix {
    pub fn all(goals: &[RenderGoal]) -> Vec<Self> {
        let mut fixes = Vec::new();
        for (number, goal) in goals.iter().enumerate() {
            let fix = |position: usize, addition, reasons: &FixReasons| Self {
                goal: number,
                position,
                source: goal.old.objects[position].source,
                addition,
                reasons: reasons.clone(),
            };
            let wanted = goal.wanted();
            fixes.extend(
                wanted
                    .changes
                    .iter()
                    .map(|(&position, change)| fix(position, None, &change.reasons)),
            );
            fixes.extend(
                wanted
                    .additions
                    .iter()
                    .enumerate()
                    .map(|(at, added)| fix(added.beside, Some(at), &added.reasons)),
            );
        }
        fixes
    }

    pub fn refused(&self, obstacle: Obstacle) -> ChartRefusal {
        ChartRefusal {
            fix: self.clone(),
            obstacle,
        }
    }

    pub fn refused_with_another(&self) -> ChartRefusal {
        let obstacle = Obstacle::new(None, "it goes with another fix that is not made");
        self.refused(obstacle.advice("clear the way for that fix, and run lbfix again"))
    }
}

#[derive(Clone)]
pub struct ChartRefusal {
    pub fix: Fix,
    pub obstacle: Obstacle,
}

#[derive(Default)]
pub struct Holds {
    pub limits: Limits<TemplateDocument>,
    /// The refusal behind each hold, with the reasons that it forbids.
    pub causes: Vec<ChartRefusal>,
    rounds: usize,
}

impl Holds {
    /// Allows each refused object less. Returns whether anything was left to forbid.
    pub fn tighten(&mut self, mut refusals: Vec<ChartRefusal>, goals: &[RenderGoal], config: &Config) -> bool {
        self.rounds += 1;
        let fixes = Fix::all(goals);
        let is_incomplete = refusals.iter().any(|refusal| completes_others(&refusal.fix.reasons));
        let is_dependent =
            |fix: &&Fix| self.rounds >= MAX_ROUNDS || (is_incomplete && needs_completion(&fix.reasons, config));
        refusals.extend(fixes.iter().filter(is_dependent).map(Fix::refused_with_another));
        let mut tightened = BTreeSet::new();
        refusals
            .into_iter()
            .for_each(|refusal| self.hold(refusal, &mut tightened));
        !tightened.is_empty()
    }

    fn hold(&mut self, mut refusal: ChartRefusal, tightened: &mut BTreeSet<TemplateDocument>) {
        let Fix {
            source,
            addition,
            ref reasons,
            ..
        } = refusal.fix;
        if addition.is_some() {
            if self.limits.bar(source, reasons) {
                tightened.insert(source);
                self.causes.push(refusal);
            }
            return;
        }
        let allowed = if only_migrates(reasons) {
            Allowed::Nothing
        } else {
            Allowed::Migrations
        };
        if self.limits.allows_more_than(source, allowed) && tightened.insert(source) {
            self.limits.allow(source, allowed);
            refusal.fix.reasons = allowed.forbidden(reasons);
            self.causes.push(refusal);
        }
    }
}
