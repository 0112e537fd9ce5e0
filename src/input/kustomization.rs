//! What a kustomization says about the files around it, and which of its patches a migration outdates.

use std::collections::HashMap;

use serde_json::Value;

use super::Origin;
use crate::k8s::apis;
use crate::k8s::target::Target;
use crate::model::{Fields, Finding, History, Object, Path, Standing, Step, Version, code};
use crate::yaml::{self, Locator};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Patch,
    /// Read into a ConfigMap or Secret as it is.
    Data,
}

pub struct Kustomization {
    name: String,
    origin: Origin,
    text: String,
    line: usize,
    value: Value,
}

/// One of the `files` of a generator.
pub struct GeneratorFile<'k> {
    pub generator: &'k Value,
    pub key: &'k str,
    pub path: String,
}

/// A path without `.` and, where possible, `..`.
pub fn normalised(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            (".", _) | ("", Some(_)) => {}
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn file_roles(kustomizations: &[Kustomization]) -> HashMap<String, Role> {
    let mut roles = HashMap::new();
    for kustomization in kustomizations {
        for list in ["configMapGenerator", "secretGenerator"] {
            roles.extend(kustomization.generator_files(list).map(|file| (file.path, Role::Data)));
        }
        for (_, patch) in kustomization.patches() {
            roles.extend(patch_file(patch).map(|file| (kustomization.resolve(file), Role::Patch)));
        }
    }
    roles
}

fn patch_file(patch: &Value) -> Option<&str> {
    patch.as_str().or(patch["path"].as_str()).filter(|file| !file.contains('\n'))
}

/// An object before and after the run.
struct Migration<'a> {
    before: &'a Object,
    after: &'a Object,
}

impl Kustomization {
    pub fn is_named_so(path: &str) -> bool {
        matches!(path.rsplit('/').next(), Some("kustomization.yaml" | "kustomization.yml" | "Kustomization"))
    }

    pub(super) fn new(name: &str, origin: Origin, text: &str, line: usize, value: Value) -> Self {
        Self { name: name.to_owned(), origin, text: text.to_owned(), line, value }
    }

    fn resolve(&self, relative: &str) -> String {
        normalised(&format!("{}/../{relative}", self.name))
    }

    pub(super) fn generator_files(&self, list: &str) -> impl Iterator<Item = GeneratorFile<'_>> {
        self.value[list].items().iter().flat_map(move |generator| {
            generator["files"].texts().map(move |file| {
                let (key, path) = file.split_once('=').unwrap_or((file.rsplit('/').next().unwrap_or(file), file));
                GeneratorFile { generator, key, path: self.resolve(path) }
            })
        })
    }

    /// Whether a file that it names is part of the input: it is so itself, and kustomize would load the file.
    pub(super) fn gives_as_input(&self, path: &str) -> bool {
        let inside = std::path::Path::new(path).strip_prefix(self.resolve(""));
        self.origin != Origin::Nearby && inside.is_ok_and(|rest| !rest.starts_with(".."))
    }

    fn patches(&self) -> impl Iterator<Item = (Path, &Value)> {
        ["patches", "patchesStrategicMerge", "patchesJson6902"]
            .into_iter()
            .flat_map(|key| self.value[key].items_at(key))
    }

    /// Warns about each target, patch and replica count that no longer fits the objects.
    pub fn outdated(
        all: &[Self],
        histories: &[History],
        kube_version: Version,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Vec<Finding> {
        let mut migrations = HashMap::<&str, Vec<Migration>>::new();
        for history in histories.iter().filter(|history| !all.is_empty() && history.has_changed()) {
            if let (Some(before), Some(after)) = (&history.original, &history.current)
                && before.standing == Standing::Manifest
            {
                migrations.entry(before.name()).or_default().push(Migration { before, after });
            }
        }
        let mut findings = Vec::new();
        for kustomization in all {
            let mut problems = kustomization.outdated_replicas(&migrations);
            for (path, patch) in kustomization.patches() {
                let text = match patch_file(patch) {
                    Some(file) => read(&kustomization.resolve(file)),
                    None => patch.as_str().or(patch["patch"].as_str()).map(str::to_owned),
                };
                let text = text.unwrap_or_default();
                let bodies =
                    yaml::split::split(&text).into_iter().filter_map(|piece| yaml::read(&text[piece.body]).ok());
                for body in bodies.filter(|body| !body.is_null()) {
                    problems.extend(outdated_patch(&path, patch, &body, &migrations, kube_version));
                }
            }
            findings.extend(problems.into_iter().map(|problem| kustomization.finding(problem)));
        }
        findings
    }

    fn outdated_replicas(&self, migrations: &HashMap<&str, Vec<Migration>>) -> Vec<Problem> {
        let outdated = self.value["replicas"].items_at("replicas").filter_map(|(path, count)| {
            let changed = migrations.get(count["name"].text())?.iter().find(|m| m.before.kind() != m.after.kind())?;
            let message = format!("`replicas` names {}, which is now a {}", changed.before, changed.after.kind());
            Some((path, message, "remove this entry; the build fails while it is there".to_owned()))
        });
        outdated.collect()
    }

    fn finding(&self, (path, message, help): Problem) -> Finding {
        let location = Locator::new(&self.name, &self.text, self.line).locate_field(&path);
        Finding::new(code::KUSTOMIZE_PATCH_OUTDATED, message).help(help).located(location)
    }
}

/// Where in the kustomization, what is wrong, and the way out.
type Problem = (Path, String, String);

fn outdated_patch(
    path: &Path,
    patch: &Value,
    body: &Value,
    migrations: &HashMap<&str, Vec<Migration>>,
    kube_version: Version,
) -> Vec<Problem> {
    let stated = &patch["target"];
    let target = serde_json::from_value::<Target>(stated.clone()).ok().filter(|_| stated.is_object());
    let name = if target.is_some() { &stated["name"] } else { &body["metadata"]["name"] };
    let is_pattern = name.text().is_empty() || name.text().contains(['*', '+', '|', '[', '(', '?', '\\']);
    let mut candidates: Vec<&Migration> = match migrations.get(name.text()) {
        _ if is_pattern => migrations.values().flatten().collect(),
        found => found.into_iter().flatten().collect(),
    };
    candidates.retain(|migration| match &target {
        Some(target) => target.matches(migration.before),
        None => migration.before.kind() == body["kind"].text(),
    });
    candidates.sort_by_key(|migration| migration.before.id);

    // lbfix migrates the header of a patch in a file of its own, but not its kind, and nothing inline.
    let is_inline = patch_file(patch).is_none();
    let missed = candidates.iter().find(|migration| match &target {
        Some(target) => !target.matches(migration.after),
        None => {
            migration.after.kind() != body["kind"] || (is_inline && migration.after.api_version() != body["apiVersion"])
        }
    });
    let place = if target.is_some() { path.at("target") } else { path.clone() };
    let mut problems = Vec::new();
    if let Some(Migration { before, after }) = missed {
        let now = format!("{} {}", after.api_version(), after.kind());
        let message = format!("this patch no longer matches {before}, which is now {now}");
        problems.push((place, message, format!("aim it at {now}; kustomize skips a target that matches nothing")));
    } else if target.is_some() {
        let api_version = [stated["group"].text(), stated["version"].text()].join("/");
        if let Some(new) = apis::successor(&api_version, stated["kind"].text(), kube_version) {
            let message = format!("this patch targets {api_version}, and lbfix moves such objects to {new}");
            problems.push((place, message, format!("aim it at {new}; kustomize skips a target that matches nothing")));
        }
    }
    for pointer in body.items().iter().flat_map(|operation| [&operation["path"], &operation["from"]]) {
        problems.extend(
            outdated_pointer(pointer.text(), stated["kind"].text(), &candidates)
                .map(|(message, help)| (path.at(if is_inline { "patch" } else { "path" }), message, help)),
        );
    }
    problems
}

fn outdated_pointer(pointer: &str, kind: &str, candidates: &[&Migration]) -> Option<(String, String)> {
    const INGRESS_FIELDS: [(&str, &str); 3] = [
        ("/spec/backend", "/spec/defaultBackend"),
        ("ackend/serviceName", "ackend/service/name"),
        ("ackend/servicePort", "ackend/service/port/number"),
    ];
    let renamed = INGRESS_FIELDS.iter().fold(pointer.to_owned(), |text, (old, new)| text.replace(old, new));
    let is_ingress = kind == "Ingress" || candidates.iter().any(|migration| migration.before.kind() == "Ingress");
    if is_ingress && renamed != pointer {
        return Some((format!("the JSON patch path {pointer} is not in a v1 Ingress"), format!("write {renamed}")));
    }
    let step = |token: &str| {
        token.parse().map_or_else(|_| Step::key(&token.replace("~1", "/").replace("~0", "~")), Step::Index)
    };
    let path = Path(pointer.split('/').skip(1).map(step).collect());
    let is_gone = |migration: &&&Migration| {
        let mut prefixes = (1..=path.0.len()).map(|length| Path(path.0[..length].to_vec()));
        prefixes.any(|prefix| {
            prefix.find(&migration.before.value).is_some() && prefix.find(&migration.after.value).is_none()
        })
    };
    let Migration { before, .. } = candidates.iter().find(is_gone)?;
    let message = format!("the JSON patch path {pointer} is no longer in {before}");
    Some((message, "aim it at the field's new place, which the diff shows, or remove it".to_owned()))
}
