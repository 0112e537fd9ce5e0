//! Moves beta and half-migrated Ingresses to `networking.k8s.io/v1`, as kube-apiserver 1.21 converts them.
//! An Ingress that v1 would refuse is left as it is, with an error. One that a template left blanks in, for lack of
//! values, gets the error and moves all the same: its template must, for the releases that give those.

mod backend;
mod validate;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::engine::{Context, Draft, Task};
use crate::k8s::kinds;
use crate::k8s::view::{HttpPath, Ingress};
use crate::model::{Finding, Kind, Object, Path, Purpose, Version, code};

const V1: &str = "networking.k8s.io/v1";
const V1_SINCE: Version = Version::kubernetes(19);
const BETAS: [&str; 2] = ["extensions/v1beta1", "networking.k8s.io/v1beta1"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
enum PathType {
    #[default]
    ImplementationSpecific,
    Prefix,
    Exact,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    /// For paths that state none. The default keeps their behaviour.
    path_type: Option<PathType>,
}

impl Overlay for Options {
    const NAME: &'static str = "ingress-v1";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/ingress-v1.md");
    const IS_AUTOMATIC: bool = true;
    const IS_MIGRATION: bool = true;
    const TASK: Option<Task> = Some(Task::MigrateIngresses);
    const READS: &'static [Kind] = &[kinds::INGRESS];

    fn run(entries: &[Self], cx: &mut Context) {
        if cx.plan.kube_version < V1_SINCE {
            return;
        }
        let path_type = entries
            .iter()
            .rev()
            .find_map(|entry| entry.path_type)
            .unwrap_or_default();
        let is_known = |object: &Object| object.api_version() == V1 || BETAS.contains(&object.api_version());
        let ingresses = cx.migratable(|object| object.is(kinds::INGRESS) && is_known(object));
        let why = |object: &Object| match object.api_version() {
            V1 => "finishes the move to networking.k8s.io/v1, which refuses these fields".to_owned(),
            beta => format!("{beta} is not served from Kubernetes 1.22 on"),
        };
        cx.fix_each(&ingresses, why, |object, edit| {
            let warnings = migrate(edit.draft(object), path_type)?;
            warnings.into_iter().for_each(|warning| edit.report(warning));
            Ok(())
        });
    }
}

fn migrate(draft: &mut Draft, path_type: PathType) -> Result<Vec<Finding>, Finding> {
    let is_whole = draft.object.purpose != Purpose::Fragment;
    let mut warnings: Vec<Finding> = move_default_backend(draft)?.into_iter().collect();
    draft.set("apiVersion", V1)?;
    let backends: Vec<Path> = Ingress::new(&draft.value).backends().map(Path::from).collect();
    for at in backends {
        backend::convert(draft, &at)?;
    }

    let untyped = Ingress::new(&draft.value)
        .paths()
        .filter(|entry| entry.path_type().is_null());
    let untyped: Vec<Path> = untyped.map(Path::from).collect();
    if is_whole {
        for at in untyped {
            warnings.extend(fill_path_type(draft, &at, path_type)?);
        }
        let validate::Slips { empty_keys, blank } = validate::check(draft)?;
        warnings.extend(blank);
        // `kubectl apply` leaves them out, but `create` and a server-side apply refuse them.
        if !empty_keys.is_empty() && draft.value != *draft.object.value() {
            for key in empty_keys {
                draft.remove(key);
            }
        }
    } else if let Some(at) = untyped.first() {
        let message =
            format!("{at} has no pathType, and a patch's `rules` replace the base's, so v1 will refuse the result");
        let help = "lbfix adds no defaults to a patch; add `pathType: ImplementationSpecific` to each path";
        warnings.push(draft.finding(code::KUSTOMIZE_PATCH_OUTDATED, at, message).help(help));
    }
    Ok(warnings)
}

fn move_default_backend(draft: &mut Draft) -> Result<Option<Finding>, Finding> {
    let is_beta = draft.object.api_version() != V1;
    match (
        draft.get("spec.backend").is_null(),
        draft.get("spec.defaultBackend").is_null(),
    ) {
        // In a patch, null is an order to delete the field, and has to follow it.
        (true, true) if draft.object.purpose == Purpose::Fragment => {
            draft.relocate("spec.backend", "spec.defaultBackend")?
        }
        (true, has_none) => {
            draft.remove("spec.backend");
            if is_beta && !has_none {
                let message = "spec.defaultBackend was ignored under the beta version and now takes effect";
                let finding = draft.finding(code::INGRESS_BEHAVIOUR, "spec.defaultBackend", message);
                return Ok(Some(
                    finding.help("remove it if unmatched requests should not go there"),
                ));
            }
        }
        (false, true) => {
            draft.remove("spec.defaultBackend");
            draft.relocate("spec.backend", "spec.defaultBackend")?;
        }
        (false, false) => {
            backend::convert(draft, &"spec.backend".into())?;
            backend::convert(draft, &"spec.defaultBackend".into())?;
            if draft.get("spec.backend") != draft.get("spec.defaultBackend") {
                let message = "spec.backend and spec.defaultBackend differ, and v1 has room for only one";
                return Err(draft
                    .finding(code::INGRESS_INVALID, "spec.backend", message)
                    .help("remove the wrong one"));
            }
            draft.remove("spec.backend");
        }
    }
    Ok(None)
}

/// A path that the chosen type would break, or turn from a pattern into a literal, keeps the default.
fn fill_path_type(draft: &mut Draft, at: &Path, wanted: PathType) -> Result<Option<Finding>, Finding> {
    let entry = HttpPath::new(draft.get(at));
    let path = entry.url_path().text();
    let is_new_key = !entry.path_type().is_present();
    let is_pattern = path.contains(['*', '(', '[', '$', '^', '+', '?', '|', '{', '\\']);
    let fits = wanted == PathType::ImplementationSpecific || (!is_pattern && validate::is_literal_path(path));

    let mut path_type = wanted;
    let mut warning = None;
    if !fits {
        let message =
            format!("{at} gets ImplementationSpecific, as {wanted:?} would refuse or change the path {path:?}");
        let finding = draft.finding(code::INGRESS_BEHAVIOUR, at.at("path"), message);
        warning = Some(finding.help("give it a plain path and a pathType yourself"));
        path_type = PathType::default();
    }
    let field = at.at("pathType");
    draft.set(&field, format!("{path_type:?}"))?;
    if is_new_key {
        draft.place_after(field, "path");
    }
    Ok(warning)
}
