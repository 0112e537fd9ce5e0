//! `jsonPath` with `set`, `append` or `delete`, across the objects of one entry.

use crate::engine::Context;
use crate::model::{Finding, Object, Path, Problem, code};
use crate::patch::jsonpath::{PathAction, PathEdit};
use crate::wording::plural;

pub fn run(path_edit: &PathEdit, targeted: &[Object], is_optional: bool, cx: &mut Context) {
    let verb = match path_edit.action {
        PathAction::Set(_) => "sets",
        PathAction::Append(_) => "appends to",
        PathAction::Delete => "deletes",
    };
    let why = format!("{verb} {}", path_edit.text);
    let mut has_matched = is_optional || matches!(path_edit.action, PathAction::Delete);
    for object in targeted {
        if object.skips(cx.overlay) {
            has_matched |= !path_edit
                .apply(&mut object.value().clone())
                .is_ok_and(|matches| matches.is_empty());
            continue;
        }
        let succeeded = cx.fix(&why, |edit| {
            let failure = |problem: Problem| problem.into_finding(code::PATCH_FAILED, object);
            let matches = path_edit.apply(&mut edit.draft(object).value).map_err(failure)?;
            let Some(first) = matches.first() else { return Ok(()) };
            has_matched = true;

            let result = &edit.draft(object).value;
            let mut again = result.clone();
            if path_edit.apply(&mut again).is_ok() && again != *result {
                let message = format!(
                    "{} also matches the result, so a second run would change it again",
                    path_edit.text
                );
                let help = "select by content, as in `[?@.name=='web']`, and not by position";
                edit.report(object.finding(code::PATCH_REPEATS, first, message).help(help));
            }
            Ok(())
        });
        has_matched |= !succeeded;
    }
    let is_done = |object: &Object| !path_edit.traces(object.value()).is_empty();
    if !has_matched && !targeted.is_empty() && !targeted.iter().any(is_done) {
        cx.report(unmatched(path_edit, targeted, cx.overlay));
    }
}

fn unmatched(path_edit: &PathEdit, targeted: &[Object], overlay: &str) -> Finding {
    let message = format!("the jsonPath {} matches nothing", path_edit.text);
    let finding = match targeted {
        [only] if !only.skips(overlay) => only.finding(code::PATCH_FAILED, Path::default(), message),
        _ => Finding::new(
            code::PATCH_FAILED,
            format!("{message} in the target's {}", plural(targeted.len(), "object")),
        ),
    };
    finding.help(match path_edit.action {
        PathAction::Append(_) => "correct the path, create the list with `set`, or add `optional: true`",
        _ => "correct the path or add `optional: true`; `set` creates only the last key, and `mergePatch` its parents too",
    })
}
