//! Finds the fixes that are at fault when a render is not as it must be.

use super::chart::{Chart, Spot};
use super::edit::{Obstacle, TemplateEdit};
use super::goal::RenderGoal;
use super::plan::ChartPlan;
use super::references;
use super::refusal::{ChartRefusal, Fix};
use super::render::RenderedObject;
use crate::model::{ObjectName, Path};
use crate::secrets::fields::holds_secret;

pub enum RenderFault {
    /// With Helm's complaint.
    Fails(String),
    /// An object, and the first field that is not as it must be.
    Differs(usize, Option<Path>),
    /// The same for an added object, with the position of its neighbour.
    AddedDiffers(usize, ObjectName, Option<Path>),
    Surplus(ObjectName),
}

pub struct Blame<'a> {
    pub chart: &'a Chart,
    pub plan: &'a ChartPlan,
    pub goals: &'a [RenderGoal<'a>],
    /// The render with the fault.
    pub goal: &'a RenderGoal<'a>,
    /// Its position among the goals, or that of the one whose second release it is.
    pub first: usize,
}

/// None if no fix fits the description.
type Suspects<'a> = Option<Vec<&'a Fix>>;

impl<'a> Blame<'a> {
    pub fn refusals(&self, fault: &RenderFault) -> Vec<ChartRefusal> {
        let (suspects, obstacle) = match fault {
            RenderFault::Fails(words) => {
                let problem = format!("with the edit, Helm fails {}: {words}", self.under());
                (
                    self.those(|_, edit| words.contains(&self.chart.files[edit.file].path)),
                    Obstacle::new(None, problem),
                )
            }
            RenderFault::Surplus(name) => (
                None,
                Obstacle::new(
                    None,
                    format!("with the edit, the chart also renders {name} {}", self.under()),
                ),
            ),
            RenderFault::AddedDiffers(position, name, field) => {
                let source = self.traced(*position).source;
                let additions = self.those(|fix, _| fix.source == source && fix.addition.is_some());
                (additions, Obstacle::new(None, self.differs(name, field.as_ref())))
            }
            RenderFault::Differs(position, field) => self.of_object(self.traced(*position), field.as_ref()),
        };
        let suspects = suspects.or_else(|| self.those(|_, edit| self.chart.is_shared(edit.spot())));
        let suspects = suspects.unwrap_or_else(|| self.plan.fixes.iter().map(|(fix, _)| fix).collect());
        suspects.into_iter().map(|fix| fix.refused(obstacle.clone())).collect()
    }

    /// Without a better sign its own fix is at fault, or else one that changed a helper or a value behind the field.
    fn of_object(&self, sufferer: &RenderedObject, field: Option<&Path>) -> (Suspects<'a>, Obstacle) {
        let at = field
            .and_then(|field| sufferer.span_of(field))
            .map(|(file, span)| Spot { file, at: span.start });
        let origins = at
            .map(|at| references::behind(self.chart, sufferer.source.file, at))
            .unwrap_or_default();
        // A checksum names the template that it covers.
        let is_covered = |edit: &TemplateEdit| {
            let path = &self.chart.files[edit.file].path;
            origins
                .iter()
                .any(|origin| origin.text.starts_with('/') && path.ends_with(&origin.text))
        };
        let suspects = (self.those(|_, edit| is_covered(edit)))
            .or_else(|| self.those(|fix, _| fix.source == sufferer.source && fix.addition.is_none()))
            .or_else(|| self.those(|fix, _| fix.source == sufferer.source))
            .or_else(|| self.those(|_, edit| origins.iter().any(|origin| origin.is_touched_by(edit))));
        let differs = || Obstacle::new(at, self.differs(&ObjectName::of(&sufferer.value), field));
        (suspects, self.disagreement(sufferer).unwrap_or_else(differs))
    }

    /// An edit that other values need, in lines that these values render too.
    fn disagreement(&self, sufferer: &RenderedObject) -> Option<Obstacle> {
        let edits = |is_own: bool| {
            let fixes = self
                .plan
                .fixes
                .iter()
                .filter(move |(fix, _)| (fix.goal == self.first) == is_own);
            fixes
                .flat_map(|(fix, edits)| edits.iter().map(move |edit| (fix, edit)))
                .filter(|(fix, _)| fix.source == sufferer.source)
        };
        let has_run = |edit: &TemplateEdit| {
            let branch = self
                .chart
                .template(edit.file)
                .map(|own| own.branch_at(edit.range.start));
            branch.is_none_or(|branch| self.goals[self.first].old.ran().any(|ran| ran == (edit.file, branch)))
        };
        let (fix, edit) = edits(false).find(|(_, edit)| has_run(edit) && !edits(true).any(|(_, own)| own == *edit))?;
        let line = edit
            .text
            .trim()
            .lines()
            .next()
            .filter(|_| !self.chart.is_shared(edit.spot()) && !holds_secret(&sufferer.value));
        let what = line.map_or_else(|| "an edit".to_owned(), |line| format!("`{line}`"));
        let (theirs, ours) = (self.goals[fix.goal].scenario.name(), self.goal.scenario.name());
        Some(Obstacle::new(
            edit.spot(),
            format!("it needs {what} here with {theirs}, and not with {ours}"),
        ))
    }

    fn those(&self, is_suspect: impl Fn(&Fix, &TemplateEdit) -> bool) -> Suspects<'a> {
        let found = self
            .plan
            .fixes
            .iter()
            .filter(|(fix, edits)| edits.iter().any(|edit| is_suspect(fix, edit)));
        Some(found.map(|(fix, _)| fix).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    }

    /// Only the first release is traced, and its objects stand in the same order.
    fn traced(&self, position: usize) -> &'a RenderedObject {
        self.goals[self.first]
            .old
            .objects
            .get(position)
            .unwrap_or(&self.goal.old.objects[position])
    }

    fn under(&self) -> String {
        let release = if self.goal.scenario.is_other_release {
            " and another release name"
        } else {
            ""
        };
        format!("under {}{release}", self.goal.scenario.name())
    }

    fn differs(&self, name: &ObjectName, field: Option<&Path>) -> String {
        let what = field.map_or_else(String::new, |field| format!("{field} of "));
        format!("with the edit, {what}{name} is not as it must be {}", self.under())
    }
}
