//! After the last overlay: mistakes in an object that would make the overlays pass it over in silence,
//! or for which the API server would refuse it.

use std::cell::LazyCell;
use std::collections::HashSet;

use rayon::prelude::*;

use super::names_and_codes;
use crate::engine::Stream;
use crate::k8s::{apis, kinds};
use crate::model::header::SKIP;
use crate::model::{Finding, Id, OBJECTS_PER_TASK, Object, Path, Problem, Purpose, Severity, Version, code};
use crate::schema;
use crate::wording::did_you_mean;

/// `read` are the kinds that the running overlays read.
pub fn run(stream: &Stream, read: &HashSet<&str>, target: Version, findings: &mut Vec<Finding>) {
    let objects_with = |is_wanted: fn(&&Finding) -> bool| -> HashSet<Id> {
        findings.iter().filter(is_wanted).filter_map(Finding::id).collect()
    };
    let mistyped = objects_with(|finding| finding.code == code::WRONG_TYPE);
    let refused = objects_with(|finding| finding.severity == Severity::Error);
    let removed_settings = findings
        .iter()
        .filter(|finding| finding.code == code::TRAFFIC_REMOVED_SETTING);
    let explained: HashSet<(Option<Id>, Path)> = removed_settings.map(|one| (one.id(), one.field.clone())).collect();
    let review = |object: &Object| {
        let history = stream.history(object.id);
        let is_read = read.contains(object.kind());
        let mut found = Vec::new();
        // Overlays find a definition by its name, so one that shows none is checked.
        let is_lost_definition = kinds::is_definition(object) && object.name().is_empty();
        let needs_check = (is_read || is_lost_definition || !history.reasons.is_empty()) && !object.is_known_sound();
        if needs_check && !mistyped.contains(&object.id) {
            let mut faults = schema::review(&object.peek(), target);
            // A fix that was refused leaves behind the fields that it would have moved.
            if refused.contains(&object.id) || object.skips(code::UNKNOWN_FIELD.name) {
                faults.unknown.clear();
            }
            faults
                .unknown
                .retain(|problem| !explained.contains(&(Some(object.id), problem.field.clone())));
            let as_read = LazyCell::new(|| {
                history
                    .original
                    .as_ref()
                    .filter(|_| history.has_changed())
                    .map(Object::peek)
            });
            let warning = |code, problem: Problem| {
                let field = match &*as_read {
                    Some(as_read) => history.moves.origin_in(&problem.field, as_read, object.value()),
                    None => problem.field.clone(),
                };
                problem
                    .at(field)
                    .with_severity(Severity::Warning)
                    .into_finding(code, object)
            };
            found.extend(faults.mistyped.map(|problem| warning(code::WRONG_TYPE, problem)));
            found.extend(
                faults
                    .unknown
                    .into_iter()
                    .map(|problem| warning(code::UNKNOWN_FIELD, problem)),
            );
        }
        found.extend(unknown_skips(object));
        found.extend((!is_read).then(|| misspelt_kind(object, read)).flatten());
        found
    };
    let manifests = stream.matching(|object| object.purpose == Purpose::Manifest);
    findings.par_extend(
        manifests
            .par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .flat_map_iter(review),
    );
}

/// Only letter case and punctuation count, as a custom kind may well resemble a built-in one.
/// A beta version with an unknown kind has a finding already.
fn misspelt_kind(object: &Object, read: &HashSet<&str>) -> Option<Finding> {
    let (kind, letters) = (
        object.kind(),
        object.kind().trim_matches(|c: char| !c.is_alphanumeric()),
    );
    let meant = read.iter().find(|known| known.eq_ignore_ascii_case(letters))?;
    (schema::has_kind(object.group(), meant) && !apis::is_prerelease(object.api_version())).then(|| {
        let message = format!(
            "{} has no kind {kind:?}, so no overlay reads this object",
            object.api_version()
        );
        object
            .finding(code::MISSPELT_KIND, "kind", message)
            .help(format!("write `kind: {meant}`"))
    })
}

/// A misspelt name would leave the object unprotected, in silence.
fn unknown_skips(object: &Object) -> impl Iterator<Item = Finding> {
    let known = || names_and_codes().chain(["all"]);
    object
        .skipped()
        .filter(move |name| !name.is_empty() && !known().any(|known| known == *name))
        .map(move |name| {
            let (place, field) = if object.body.header.listed_in(SKIP).any(|listed| listed.trim() == name) {
                ("annotation", Path::from("metadata.annotations").key(SKIP))
            } else {
                ("comment", Path::default())
            };
            let message =
                format!("the skip {place} names `{name}`, which is no overlay or code, so it protects nothing");
            object
                .finding(code::UNKNOWN_SKIP, field, message)
                .help(did_you_mean(name, known()))
        })
}
