//! Judges two real builds by the promise: each object is as the pipe makes it, or as a refusal has left it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::config::Config;
use crate::engine::History;
use crate::input::purpose_by_itself;
use crate::model::{Body, Fields, ObjectName, same};
use crate::overlay::Registered;
use crate::sources::kustomize::build::Build;
use crate::sources::kustomize::verify::added::likeness;
use crate::sources::pipe;
use crate::yaml;

pub enum BuildFault {
    /// Neither as it was nor as the pipe makes it.
    Wrong(ObjectName),
    /// As it was, or only migrated, though the pipe does more.
    Left(ObjectName),
}

/// The objects of a build. The hash goes from each generated name, as it follows any edit of the generator's file.
pub fn objects(output: Vec<u8>, generated: &HashSet<&str>) -> Result<Vec<Value>, String> {
    static HASHED: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"([a-z0-9][a-z0-9.-]*)-[2456789bcdfghkmt]{10}\b").ok());
    let text = String::from_utf8(output).map_err(|_| "its output is not text")?;
    let bare = |name: &Captures| {
        if generated.contains(&name[1]) {
            name[1].to_owned()
        } else {
            name[0].to_owned()
        }
    };
    let text = HASHED
        .as_ref()
        .map_or(text.as_str().into(), |hashed| hashed.replace_all(&text, bare));
    let documents = yaml::split::split(&text)
        .into_iter()
        .map(|piece| yaml::read(&text[piece.body]).map_err(|error| error.message));
    documents
        .filter(|document| document.as_ref().map_or(true, Fields::is_kubernetes_object))
        .collect()
}

/// `model` is lbfix's own build, which has the skip comments that kustomize drops.
pub fn faults(before: &[Value], after: &[Value], model: &Build, config: &Config) -> Vec<BuildFault> {
    let commented = model
        .items
        .iter()
        .filter_map(|item| Some((item, item.skip_comment.as_deref()?)));
    let comments: HashMap<_, _> = commented
        .map(|(item, names)| (ObjectName::of(&item.value), names))
        .collect();
    let body = |object: &Value| Body::with_skip_comment(object.clone(), comments.get(&ObjectName::of(object)).copied());
    let piped = |is_wanted: fn(&Registered) -> bool| {
        let objects = before
            .iter()
            .map(|object| (body(object), purpose_by_itself(object)))
            .collect();
        pipe::run(objects, config, config.namespace.as_deref(), is_wanted, &|_, _| false).0
    };
    let (full, migrated) = (piped(|_| true), piped(|overlay| overlay.is_migration));
    let mut unclaimed =
        HashMap::<ObjectName, &Value>::from_iter(after.iter().map(|object| (ObjectName::of(object), object)));
    let mut claim = |form: Option<&Value>| {
        let name = form.map(ObjectName::of);
        let is_there = name
            .as_ref()
            .and_then(|name| unclaimed.get(name))
            .zip(form)
            .is_some_and(|(built, form)| same(built, form));
        is_there && name.and_then(|name| unclaimed.remove(&name)).is_some()
    };
    fn result(history: &History) -> Option<&Value> {
        history.current.as_ref().map(|object| object.value())
    }

    let mut faults = Vec::new();
    for ((old, wanted), migrated) in before
        .iter()
        .zip(full.iter().map(result))
        .zip(migrated.iter().map(result))
    {
        if claim(wanted) {
            continue;
        }
        if claim(Some(old)) || claim(migrated) {
            faults.push(BuildFault::Left(ObjectName::of(old)));
        } else if wanted.is_some() {
            faults.push(BuildFault::Wrong(ObjectName::of(old)));
        }
    }
    // An added object takes on the prefixes and labels of each overlay.
    let added: HashSet<String> = full[before.len()..].iter().filter_map(result).map(likeness).collect();
    let strays = after
        .iter()
        .filter(|object| unclaimed.contains_key(&ObjectName::of(object)) && !added.contains(&likeness(object)));
    faults.extend(strays.map(|object| BuildFault::Wrong(ObjectName::of(object))));
    faults
}
