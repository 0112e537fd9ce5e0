//! PodDisruptionBudgets that cannot work for a DaemonSet.

use crate::engine::Context;
use crate::k8s::kinds;
use crate::k8s::selector::Selector;
use crate::k8s::view::{BudgetSpec, Field, Workload};
use crate::k8s::workload::pods::LabelIndex;
use crate::model::{Fields, Object, Problem, code};

const CONSEQUENCE: &str =
    "needs a number of replicas, which a DaemonSet lacks, so every eviction of its pods is refused";
const HELP: &str = "use a whole number for minAvailable, or remove the budget";

/// The field, with its name, for which a budget needs to know the number of replicas.
fn needs_a_scale(budget: BudgetSpec<'_>) -> Option<(&'static str, Field<'_>)> {
    if !budget.max_unavailable().is_null() {
        return Some(("maxUnavailable", budget.max_unavailable()));
    }
    let is_percentage = budget.min_available().as_str().is_some();
    is_percentage.then(|| ("minAvailable", budget.min_available()))
}

/// For the budget of an IstioOperator's gateway.
pub fn check_gateway(budget: BudgetSpec) -> Option<Problem> {
    let (name, field) = needs_a_scale(budget)?;
    Some(
        Problem::new(format!("the budget's {name} {CONSEQUENCE}"))
            .at(field)
            .help(HELP),
    )
}

/// Reports the budgets of the input that cover one of these DaemonSets.
pub fn check_all(cx: &mut Context, sets: Vec<Object>) {
    if sets.is_empty() {
        return;
    }
    let index = LabelIndex::new(cx.stream, &sets, |summary| &summary.pod_labels);
    for budget in cx.stream.of_kinds(&[kinds::BUDGET]) {
        let spec = BudgetSpec::of(&budget);
        let Some((name, field)) = needs_a_scale(spec) else {
            continue;
        };
        if !spec.selector().value().is_object() {
            continue;
        }
        let selector = Selector::from_api(spec.selector());
        let is_covered = |set: &Object| selector.matches(Workload::of(set).template().labels().value());
        let covered = index
            .with(cx.stream, &budget, spec.selector().match_labels().value())
            .find(is_covered);
        if let Some(set) = covered {
            let amount = field.value().printed();
            let message = format!(
                "it covers the DaemonSet {}, but `{name}: {amount}` {CONSEQUENCE}",
                set.name()
            );
            cx.report(budget.finding(code::DAEMONSET_BUDGET, field, message).help(HELP));
        }
    }
}
