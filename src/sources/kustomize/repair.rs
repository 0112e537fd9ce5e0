//! What a round is for a tree: edit the sources in memory, build them again, and have the real kustomize agree.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::document::{DocumentId, SourceDocuments};
use super::prove::TreeProver;
use super::refusal::{TreeRefusal, Why, bystanders};
use super::{BuildGoal, TreeRun, pipe, source_edits, verify};
use crate::engine::History;
use crate::model::Finding;
use crate::sources::rounds::{Repair, Round};
use crate::sources::withhold::Limits;

pub(super) struct TreeRepair<'a, 'h> {
    pub run: &'a TreeRun<'a>,
    pub goals: Vec<BuildGoal<'a>>,
    pub prover: Option<TreeProver<'a>>,
    pub histories: &'h [History],
}

impl TreeRepair<'_, '_> {
    fn fixes_in(&self, goals: impl IntoIterator<Item = usize>) -> Vec<TreeRefusal> {
        goals
            .into_iter()
            .flat_map(|goal| bystanders(goal, &self.goals, &Why::Dependent))
            .collect()
    }
}

impl<'a> Repair for TreeRepair<'a, '_> {
    type Plan = SourceDocuments<'a>;
    type Refusal = TreeRefusal;

    fn plan_and_prove(&mut self, _: &Limits<DocumentId>) -> Result<Round<Self>, Finding> {
        let documents = source_edits::all(self.run, &self.goals);
        let mut refusals = verify::all(self.run, &self.goals, &documents);
        if refusals.is_empty()
            && let Some(prover) = &mut self.prover
        {
            refusals = prover.check(&self.goals, &documents, self.histories)?;
        }
        Ok(if refusals.is_empty() {
            Ok(documents)
        } else {
            Err(refusals)
        })
    }

    fn all_fixes(&self) -> Vec<TreeRefusal> {
        self.fixes_in(0..self.goals.len())
    }

    fn fixes_beside(&self, refused: &[&TreeRefusal]) -> Vec<TreeRefusal> {
        self.fixes_in(refused.iter().map(|refusal| refusal.goal).collect::<BTreeSet<_>>())
    }

    fn suspects(&self, refusal: &TreeRefusal) -> Vec<TreeRefusal> {
        bystanders(refusal.goal, &self.goals, &refusal.why)
    }

    fn reduce(&mut self, limits: &Limits<DocumentId>, tightened: &BTreeSet<DocumentId>) {
        let config = self.run.config;
        let is_concerned = |goal: &&mut BuildGoal| goal.old.items.iter().any(|item| tightened.contains(&item.source));
        self.goals
            .par_iter_mut()
            .filter(is_concerned)
            .for_each(|goal| goal.reduced = Some(pipe::piped(&goal.old, config, limits)));
    }
}
