//! The user's own edits: a JSON Patch, a merge patch, or an edit at a JSONPath.
//! Each object that an entry targets is one fix, so a patch that fails leaves that object whole.

mod at_path;
mod earlier_run;
mod merge;
mod operations;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Overlay, options};
use crate::k8s::target::Target;
use crate::model::{Context, Finding, Object, Path, listed, plural};
use crate::patch::jsonpath::{Action, PathEdit};
use crate::patch::source::Loader;
use merge::MergePatch;
use operations::Operations;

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
    patch: Option<Patch>,
}

fn even_if_null<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(given).map(Some)
}

enum Patch {
    Operations(Operations),
    Merge(MergePatch),
    AtPath(PathEdit),
}

impl Patch {
    /// The fields in which the object shows the result of an earlier run.
    fn traces(&self, object: &Value) -> Vec<Path> {
        match self {
            Self::Operations(operations) => operations.traces(object),
            Self::Merge(merge) => merge.traces(object),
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
            ("set", self.set.take().map(Action::Set)),
            ("append", self.append.take().map(Action::Append)),
            ("delete", self.delete.then_some(Action::Delete)),
        ];
        let action = match (&self.json_path, actions.iter().find(|(_, action)| action.is_some())) {
            (Some(_), _) => Some(one_of(actions)?),
            (None, Some((name, _))) => {
                return Err(options::bad(*name, "needs a `jsonPath`").help("add one that says where"));
            }
            (None, None) => None,
        };
        let at_path = |(text, action): (&String, Action)| {
            PathEdit::new(text, action).map_err(|(problem, help)| options::bad("jsonPath", problem).help(help))
        };
        self.patch = Some(one_of([
            ("jsonPatch", self.json_patch.as_deref().map(Operations::read).transpose()?.map(Patch::Operations)),
            ("mergePatch", self.merge_patch.take().map(MergePatch::new).map(Patch::Merge)),
            ("jsonPath", self.json_path.as_ref().zip(action).map(at_path).transpose()?.map(Patch::AtPath)),
        ])?);
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        for entry in entries {
            if let Some(patch) = &entry.patch {
                entry.apply(patch, entries, cx);
            }
        }
    }
}

fn one_of<T>(choices: [(&'static str, Option<T>); 3]) -> Result<T, Finding> {
    let [first, second, third] = choices.each_ref().map(|(name, _)| *name);
    let mut given: Vec<_> = choices.into_iter().filter_map(|(name, choice)| Some((name, choice?))).collect();
    if let [_, (extra, _), ..] = given[..] {
        let names = listed(given.iter().map(|(name, _)| format!("`{name}`")));
        return Err(
            options::unknown(extra, format!("{names} exclude each other")).help("give each an entry of its own")
        );
    }
    given.pop().map(|(_, choice)| choice).ok_or_else(|| {
        options::unknown(Path::default(), format!("the entry needs `{first}`, `{second}` or `{third}`")).help("add one")
    })
}

impl Options {
    fn apply(&self, patch: &Patch, entries: &[Self], cx: &mut Context) {
        let targeted = self.target.select(cx);
        if targeted.is_empty() && !self.optional && !self.has_run_before(patch, entries, cx) {
            let is_of_type = |object: &Object| self.target.matches_type(object.api_version(), object.kind());
            let candidates: Vec<Object> = cx.stream.matching(is_of_type);
            cx.report(self.target.unmatched(cx, "object", &candidates));
        }
        let open = targeted.iter().filter(|object| !object.skips(Self::NAME));
        match patch {
            Patch::Operations(operations) => {
                let why = format!("applies a JSON Patch of {}", plural(operations.count(), "operation"));
                for object in open {
                    cx.fix(&why, |edit| operations.apply(edit.draft(object)));
                }
            }
            Patch::Merge(merge) => {
                for object in open {
                    cx.fix("applies a merge patch", |edit| merge.apply(edit.draft(object)));
                }
            }
            Patch::AtPath(path_edit) => at_path::run(path_edit, &targeted, self.optional, cx),
        }
    }

    /// Whether an object shows this patch's result, and matched until this entry or another renamed or relabelled it.
    fn has_run_before(&self, patch: &Patch, entries: &[Self], cx: &Context) -> bool {
        cx.stream.all().any(|object| {
            let traces = |patch: &Patch| patch.traces(object.value());
            !traces(patch).is_empty() && {
                let written: Vec<Path> = entries.iter().flat_map(|entry| &entry.patch).flat_map(traces).collect();
                earlier_run::could_have_matched(&self.target, &object, &written)
            }
        })
    }
}
