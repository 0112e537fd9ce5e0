//! The fixes of a chart's renders, and why one cannot be made.

use super::edit::Obstacle;
use super::goal::RenderGoal;
use super::render::TemplateDocument;
use crate::sources::pipe::FixReasons;
use crate::sources::rounds::Refusal;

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

impl Refusal for ChartRefusal {
    type Source = TemplateDocument;

    fn source(&self) -> TemplateDocument {
        self.fix.source
    }

    fn reasons(&self) -> &FixReasons {
        &self.fix.reasons
    }

    fn with_reasons(mut self, reasons: FixReasons) -> Self {
        self.fix.reasons = reasons;
        self
    }

    fn is_about_addition(&self) -> bool {
        self.fix.addition.is_some()
    }
}
