//! The user's own edits: a JSON Patch, a merge patch, a strategic merge patch, or an edit at a JSONPath.
//! Each object that an entry targets is one fix, so a patch that fails leaves that object whole.

mod at_path;
mod earlier_run;
mod names;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Overlay, options};
use crate::engine::{Context, Edit};
use crate::k8s::target::Target;
use crate::model::{Finding, Object, Path, Problem, code};
use crate::patch::json::Operations;
use crate::patch::jsonpath::{PathAction, PathEdit};
use crate::patch::merge::MergePatch;
use crate::patch::source::Loader;
use crate::patch::strategic::{Patched, StrategicPatch};
use crate::wording::{listed, plural};
use names::PastNames;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// The objects to patch.
    target: Target,
    /// A target or `jsonPath` that matches nothing is no error.
    #[serde(default)]
    optional: bool,
    /// RFC 6902 operations.
    json_patch: Option<Vec<Value>>,
    /// An RFC 7386 merge patch: maps merge, null deletes, and a list replaces the old one.
    merge_patch: Option<serde_json::Map<String, Value>>,
    /// A strategic merge patch, as in kubectl and kustomize: lists such as `containers` merge item by item.
    strategic_merge: Option<serde_json::Map<String, Value>>,
    /// An RFC 9535 query, for `set`, `append` or `delete`.
    json_path: Option<String>,
    /// The value for each match. A missing last key is created.
    #[serde(default, deserialize_with = "even_if_null")]
    set: Option<Value>,
    /// An item for each matching list that lacks it.
    #[serde(default, deserialize_with = "even_if_null")]
    append: Option<Value>,
    /// Removes each match.
    #[serde(default)]
    delete: bool,
    #[serde(skip)]
    patch: Option<UserPatch>,
}

fn even_if_null<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(given).map(Some)
}

enum UserPatch {
    Operations(Operations),
    Merge(MergePatch),
    Strategic(StrategicPatch),
    AtPath(PathEdit),
}

impl UserPatch {
    /// The fields in which the object shows the result of an earlier run.
    fn traces(&self, object: &Value) -> Vec<Path> {
        match self {
            Self::Operations(operations) => operations.traces(object),
            Self::Merge(merge) => merge.traces(object),
            Self::Strategic(strategic) => strategic.traces(object),
            Self::AtPath(path_edit) => path_edit.traces(object),
        }
    }
}

impl Overlay for Options {
    const NAME: &'static str = "patch";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/patch.md");
    const RUNS_USER_EDITS: bool = true;

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        let actions = [
            ("set", self.set.take().map(PathAction::Set)),
            ("append", self.append.take().map(PathAction::Append)),
            ("delete", self.delete.then_some(PathAction::Delete)),
        ];
        let action = match (&self.json_path, actions.iter().find(|(_, action)| action.is_some())) {
            (Some(_), _) => Some(one_of(actions)?),
            (None, Some((name, _))) => {
                return Err(options::bad(*name, "needs a `jsonPath`").help("add one that says where"));
            }
            (None, None) => None,
        };
        let at_path = |(text, action): (&String, PathAction)| {
            PathEdit::new(text, action).map_err(|(problem, help)| options::bad("jsonPath", problem).help(help))
        };
        let operations = self.json_patch.as_deref().map(Operations::read).transpose();
        let operations = operations.map_err(|problem| bad_option("jsonPatch", problem))?;
        let strategic = self.strategic_merge.take().map(StrategicPatch::new).transpose();
        let strategic = strategic.map_err(|problem| bad_option("strategicMerge", problem))?;
        let path_edit = self.json_path.as_ref().zip(action).map(at_path).transpose()?;
        self.patch = Some(one_of([
            ("jsonPatch", operations.map(UserPatch::Operations)),
            (
                "mergePatch",
                self.merge_patch.take().map(MergePatch::new).map(UserPatch::Merge),
            ),
            ("strategicMerge", strategic.map(UserPatch::Strategic)),
            ("jsonPath", path_edit.map(UserPatch::AtPath)),
        ])?);
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        let mut names = PastNames::new(cx.stream);
        for entry in entries {
            let Some(patch) = &entry.patch else { continue };
            let targeted = names.select(&entry.target, cx);
            if targeted.is_empty() {
                entry.report_unmatched(patch, entries, cx);
            }
            entry.apply(patch, &targeted, cx);
            targeted
                .iter()
                .filter_map(|object| cx.stream.get(object.id))
                .for_each(|object| names.add(&object));
        }
    }
}

fn bad_option(option: &'static str, problem: Problem) -> Finding {
    options::bad(Path::from(option).join(&problem.field.0), problem.message).help(problem.help)
}

fn one_of<T, const N: usize>(choices: [(&'static str, Option<T>); N]) -> Result<T, Finding> {
    let all = choices.each_ref().map(|(name, _)| format!("`{name}`"));
    let mut given: Vec<_> = choices
        .into_iter()
        .filter_map(|(name, choice)| Some((name, choice?)))
        .collect();
    if let [_, (extra, _), ..] = given[..] {
        let names = listed(given.iter().map(|(name, _)| format!("`{name}`")));
        return Err(
            options::unknown(extra, format!("{names} exclude each other")).help("give each an entry of its own")
        );
    }
    given.pop().map(|(_, choice)| choice).ok_or_else(|| {
        let message = format!("the entry needs {} or {}", all[..N - 1].join(", "), all[N - 1]);
        options::unknown(Path::default(), message).help("add one")
    })
}

impl Options {
    fn apply(&self, patch: &UserPatch, targeted: &[Object], cx: &mut Context) {
        let open = targeted.iter().filter(|object| !object.skips(Self::NAME));
        match patch {
            UserPatch::Operations(operations) => {
                let why = format!("applies a JSON Patch of {}", plural(operations.count(), "operation"));
                for object in open {
                    let failure = |problem: Problem| problem.into_finding(code::PATCH_FAILED, object);
                    cx.fix(&why, |edit| operations.apply(edit.draft(object)).map_err(failure));
                }
            }
            UserPatch::Merge(merge) => {
                for object in open {
                    cx.fix("applies a merge patch", |edit| {
                        merge.apply(&mut edit.draft(object).value);
                        Ok(())
                    });
                }
            }
            UserPatch::Strategic(strategic) => {
                for object in open {
                    cx.fix("applies a strategic merge patch", |edit| {
                        merge_strategically(strategic, object, edit)
                    });
                }
            }
            UserPatch::AtPath(path_edit) => at_path::run(path_edit, targeted, self.optional, cx),
        }
    }

    fn report_unmatched(&self, patch: &UserPatch, entries: &[Self], cx: &mut Context) {
        let deletes_object = matches!(patch, UserPatch::Strategic(strategic) if strategic.deletes_object());
        if self.optional || deletes_object || self.has_run_before(patch, entries, cx) {
            return;
        }
        let is_of_type = |object: &Object| self.target.matches_type(object.api_version(), object.kind());
        let candidates: Vec<Object> = cx.stream.matching(is_of_type);
        cx.report(self.target.unmatched(cx, "object", &candidates));
    }

    /// Whether an object shows this patch's result, and matched until this entry or another renamed or relabelled it.
    fn has_run_before(&self, patch: &UserPatch, entries: &[Self], cx: &Context) -> bool {
        cx.stream.all().any(|object| {
            let traces = |patch: &UserPatch| patch.traces(object.value());
            !traces(patch).is_empty() && {
                let written: Vec<Path> = entries.iter().flat_map(|entry| &entry.patch).flat_map(traces).collect();
                earlier_run::could_have_matched(&self.target, &object, &written)
            }
        })
    }
}

fn merge_strategically(patch: &StrategicPatch, object: &Object, edit: &mut Edit) -> Result<(), Finding> {
    let patched = patch
        .apply(object.value())
        .map_err(|problem| problem.into_finding(code::PATCH_FAILED, object));
    let Patched { value, replaced } = patched?;
    match value {
        Some(value) => edit.draft(object).value = value,
        None => _ = edit.remove(object),
    }
    for list in replaced {
        let message = format!("{list} is replaced whole and not merged, as lbfix has no schema for it");
        let help = "if that is meant, add the item `$patch: replace`; to change one item, use a `jsonPath`";
        edit.report(object.finding(code::PATCH_REPLACES_LIST, list, message).help(help));
    }
    Ok(())
}
