//! The rounds in which a tree or a chart is repaired: plan the edits, prove them, withhold the fixes that fail, and
//! plan again. So a mistake in planning leaves a fix unmade, and cannot make a wrong one.

use std::collections::BTreeSet;

use super::pipe::{FixReasons, only_migrates};
use super::withhold::{Allowed, Limits, completes_others, needs_completion};
use crate::config::Config;
use crate::model::Finding;

/// Each round renders everything, so a long chain of refusals is cut short.
const MOST_ROUNDS: usize = 12;

/// Why the fixes of one object cannot be made at its source.
pub trait Refusal: Clone {
    /// The document that the object comes from.
    type Source: Copy + Ord;

    fn source(&self) -> Self::Source;

    /// The fixes at stake.
    fn reasons(&self) -> &FixReasons;

    fn with_reasons(self, reasons: FixReasons) -> Self;

    /// It is about an object that a fix adds beside this one, whose own fixes can go ahead.
    fn is_about_addition(&self) -> bool;

    /// A migration is at fault, so it would not help to withhold only the other fixes.
    fn blames_migration(&self) -> bool {
        false
    }
}

/// A proven plan, or why there is none.
pub type Round<R> = Result<<R as Repair>::Plan, Vec<<R as Repair>::Refusal>>;
type SourceOf<R> = <<R as Repair>::Refusal as Refusal>::Source;

/// The repair of one tree or chart.
pub trait Repair {
    type Plan;
    type Refusal: Refusal;

    fn plan_and_prove(&mut self, limits: &Limits<SourceOf<Self>>) -> Result<Round<Self>, Finding>;

    /// A refusal of each fix that is still made, on the ground that it goes with another.
    fn all_fixes(&self) -> Vec<Self::Refusal>;

    /// Those of them that are deployed together with one of these.
    fn fixes_beside(&self, _refused: &[&Self::Refusal]) -> Vec<Self::Refusal> {
        self.all_fixes()
    }

    /// The fixes that may have caused the refusal of an object which does not change itself.
    fn suspects(&self, _refusal: &Self::Refusal) -> Vec<Self::Refusal> {
        Vec::new()
    }

    /// Works out anew what should be rendered, as less is now allowed for these sources.
    fn reduce(&mut self, limits: &Limits<SourceOf<Self>>, tightened: &BTreeSet<SourceOf<Self>>);
}

pub struct Settled<R: Repair> {
    pub plan: R::Plan,
    /// The refusal behind each limit, with the fixes that it forbids.
    pub withheld: Vec<R::Refusal>,
}

/// None if a plan fails though no fix is left to withhold, which is a bug.
pub fn settle<R: Repair>(repair: &mut R, config: &Config) -> Result<Option<Settled<R>>, Finding> {
    let mut limits = Limits::default();
    let mut withheld = Vec::new();
    for round in 1.. {
        let mut refusals = match repair.plan_and_prove(&limits)? {
            Ok(plan) => return Ok(Some(Settled { plan, withheld })),
            Err(refusals) => refusals,
        };
        refusals.extend(left_incomplete(repair, &refusals, config));
        let first = refusals.first().cloned();

        let mut tightening = Tightening {
            limits: &mut limits,
            withheld: &mut withheld,
            sources: BTreeSet::new(),
        };
        tightening.withhold(refusals);
        if tightening.sources.is_empty()
            && let Some(first) = &first
        {
            tightening.withhold(repair.suspects(first));
        }
        if tightening.sources.is_empty() || round >= MOST_ROUNDS {
            tightening.withhold(repair.all_fixes());
        }
        let tightened = tightening.sources;
        if tightened.is_empty() {
            break;
        }
        repair.reduce(&limits, &tightened);
    }
    Ok(None)
}

/// The fixes that cannot run without a refused one: an upgraded controller, say, without its new RBAC rules.
fn left_incomplete<R: Repair>(repair: &R, refusals: &[R::Refusal], config: &Config) -> Vec<R::Refusal> {
    let completing: Vec<&R::Refusal> = refusals
        .iter()
        .filter(|refusal| completes_others(refusal.reasons()))
        .collect();
    if completing.is_empty() {
        return Vec::new();
    }
    let mut fixes = repair.fixes_beside(&completing);
    fixes.retain(|fix| needs_completion(fix.reasons(), config));
    fixes
}

/// What one round withholds.
struct Tightening<'a, R: Refusal> {
    limits: &'a mut Limits<R::Source>,
    withheld: &'a mut Vec<R>,
    sources: BTreeSet<R::Source>,
}

impl<R: Refusal> Tightening<'_, R> {
    fn withhold(&mut self, refusals: Vec<R>) {
        for refusal in refusals {
            let (source, reasons) = (refusal.source(), refusal.reasons());
            if refusal.is_about_addition() {
                if self.limits.bar(source, reasons) {
                    self.sources.insert(source);
                    self.withheld.push(refusal);
                }
                continue;
            }
            let allowed = if only_migrates(reasons) || refusal.blames_migration() {
                Allowed::Nothing
            } else {
                Allowed::Migrations
            };
            if !reasons.is_empty() && self.limits.allows_more_than(source, allowed) && self.sources.insert(source) {
                self.limits.allow(source, allowed);
                let forbidden = allowed.forbidden(reasons);
                self.withheld.push(refusal.with_reasons(forbidden));
            }
        }
    }
}
