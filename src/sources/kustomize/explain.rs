//! Says of each fix that is withheld why, and where.

use std::collections::{HashMap, HashSet};

use super::document::{At, DocumentHome, DocumentId};
use super::refusal::{TreeRefusal, Why};
use super::tree::KustomizationKind;
use super::{BuildGoal, TreeRun, findings};
use crate::model::file_names::normalised;
use crate::model::{Finding, ObjectName, Path, Severity, code};
use crate::sources::withhold::is_optional;
use crate::wording::{Command, listed};

/// For each source, a build that lists it, and its position there.
type Owners<'g> = HashMap<DocumentId, (&'g BuildGoal<'g>, usize)>;

/// One finding for each refusal that concerns the files given.
pub fn all(refusals: &[TreeRefusal], run: &TreeRun, goals: &[BuildGoal]) -> Vec<Finding> {
    let (mut given, mut owners) = (HashSet::new(), Owners::new());
    for goal in goals.iter().filter(|_| !refusals.is_empty()) {
        for (position, item) in goal.old.items.iter().enumerate() {
            given.extend((goal.node.is_input || run.tree.documents[item.source.0].is_writable).then_some(item.source));
            owners.extend(item.is_own.then_some((item.source, (goal, position))));
        }
    }
    let relevant = refusals
        .iter()
        .filter(|refusal| given.contains(&refusal.source) && !findings::is_excluded(run, refusal.source));
    relevant
        .map(|refusal| finding(refusal, run, &goals[refusal.goal], &owners))
        .collect()
}

fn finding(refusal: &TreeRefusal, run: &TreeRun, goal: &BuildGoal, owners: &Owners) -> Finding {
    let (at, problem, help) = cause(refusal, run, goal, owners);
    let mut overlays: Vec<&str> = refusal.reasons.iter().map(|(overlay, _)| *overlay).collect();
    overlays.dedup();
    let (overlay, need) = refusal
        .reasons
        .first()
        .map_or((None, ""), |(overlay, why)| (Some(*overlay), why));
    let message = format!("the {} fix is not made ({need}): {problem}", listed(overlays));
    let by_hand = || match goal.node.role {
        KustomizationKind::Deployer | KustomizationKind::Manifests => "make the change by hand".to_owned(),
        _ => {
            let build = Command::new("kustomize build").operand(goal.node.folder_argument());
            format!("make the change by hand; to see it, pipe {build} to lbfix")
        }
    };
    let finding = Finding::new(code::KUSTOMIZE_FIX_LEFT, message).help(help.map_or_else(by_hand, str::to_owned));
    let mut finding = findings::about(run, refusal.source, at, finding);
    finding.is_harmless = is_optional(&goal.old.items[refusal.position].value, &refusal.reasons, run.config);
    (finding.overlay, finding.builds) = (overlay, vec![goal.node.name.clone()]);
    finding
}

/// The entry that is in the way, the problem, and any better way out than to make the change by hand.
fn cause(
    refusal: &TreeRefusal,
    run: &TreeRun,
    goal: &BuildGoal,
    owners: &Owners,
) -> (Option<At>, String, Option<&'static str>) {
    let (documents, build, item) = (&run.tree.documents, &goal.node.name, &goal.old.items[refusal.position]);
    let sufferer = ObjectName::of(&item.value);
    match &refusal.why {
        Why::Unwritable(document) if matches!(documents[document.0].home, DocumentHome::Generated(_)) => (
            Some(At::root(*document)),
            "a generator, a template or a variable makes it, and lbfix does not edit those".to_owned(),
            None,
        ),
        Why::Unwritable(document) if run.tree.frozen.contains(&normalised(run.file_of(*document))) => {
            let problem = format!(
                "{} would have to change, and a Helm chart reads it too",
                run.file_of(*document)
            );
            (
                None,
                problem,
                Some("give the chart or the kustomization a copy of its own"),
            )
        }
        Why::Unwritable(document) => {
            let problem = format!(
                "{} would have to change, and it is outside the paths given, ignored or left alone",
                run.file_of(*document)
            );
            (
                None,
                problem,
                Some("run lbfix on a folder that holds the bases and all their kustomize overlays"),
            )
        }
        Why::UnknownEffect(at) => {
            let problem = format!(
                "in {build} it meets a plugin, a custom schema, a key that lbfix does not know, or a patch that is encrypted or cannot be read or applied, so the result is unknown"
            );
            (Some(at.clone()), problem, None)
        }
        Why::NotWanted(overlay) => {
            let problem = format!(
                "{build} also builds it from {}, and there {}",
                run.file_of(refusal.source),
                objection(goal, refusal.position, overlay)
            );
            let help = "mend that, or give the kustomize overlays that need the fix a base of their own";
            (
                findings::writer_of(item, &Path::default(), documents),
                problem,
                Some(help),
            )
        }
        Why::OnlyWanted(overlay) => {
            let base = owners
                .get(&refusal.source)
                .map_or("its base".to_owned(), |(base, position)| {
                    format!("{}, where {}", base.node.name, objection(base, *position, overlay))
                });
            (
                None,
                format!("{build} needs it, but it would also change the build of {base}"),
                None,
            )
        }
        Why::Shared(at) => {
            let problem =
                format!("this would have to change for it, and would then be wrong for {sufferer} in {build}");
            (
                Some(at.clone()),
                problem,
                Some("give the entry a target that picks just one of the two, and run lbfix again"),
            )
        }
        Why::Revives(at) => (
            Some(at.clone()),
            format!("this patch does not apply to {sufferer} in {build}, and would start to"),
            Some(
                "if a run of lbfix was cut short, restore the files from Git; else narrow the target, or make the change by hand",
            ),
        ),
        Why::Breaks(at) => (Some(at.clone()), format!("this would keep {build} from building"), None),
        Why::Differs(field, how) => {
            let what = if field.is_root() {
                sufferer.to_string()
            } else {
                format!("{field} of {sufferer}")
            };
            let outcome = if how.is_empty() {
                format!("lack {what}")
            } else {
                format!("build {what} {how}")
            };
            (
                findings::writer_of(item, field, documents),
                format!("with it in the sources, {build} would {outcome}"),
                None,
            )
        }
        Why::Duplicate(name) => (
            None,
            format!("{build} would have two objects of one type and name, {name}"),
            Some("remove or rename one of them"),
        ),
        Why::NoPlace(added) => (
            None,
            format!("only {build} needs {added}, and it lists no file to put that in"),
            None,
        ),
        Why::Altered(added) => (
            None,
            format!("it adds {added}, but {build} would rename that, or needs a different one"),
            None,
        ),
        Why::Surplus(added) => (
            None,
            format!("it adds {added}, which {build} would get too, though it has its own or needs none"),
            None,
        ),
        Why::Dependent => (
            None,
            format!("in {build} it goes with another fix that is not made"),
            Some("see the other findings of this code"),
        ),
        Why::Disproved(what) => (None, format!("with it, {what}"), None),
    }
}

/// Why the overlay leaves the item as it is in this build.
fn objection(goal: &BuildGoal, position: usize, overlay: &str) -> String {
    if goal.full.reasons(position).iter().any(|(other, _)| *other == overlay) {
        return "it goes with another fix that is not made".to_owned();
    }
    let findings = goal
        .full
        .findings
        .iter()
        .filter(|(_, finding)| finding.overlay == Some(overlay));
    let is_the_cause = |(item, finding): &&(Option<usize>, Finding)| {
        *item == Some(position) || (finding.code == code::TARGET_UNMATCHED && finding.severity == Severity::Error)
    };
    let cause = findings
        .filter(is_the_cause)
        .max_by_key(|(_, finding)| finding.severity);
    cause.map_or("nothing calls for it".to_owned(), |(_, finding)| {
        finding.message.clone()
    })
}
