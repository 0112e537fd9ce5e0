//! Namespaces, prefixes, suffixes, labels and annotations.

use serde_json::Value;

use super::field_spec::FieldSpec;
use super::weight::{OF_A_TOUCH, weight};
use super::{Build, BuiltObject, facts};
use crate::model::{Fields, Path};
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::kustomize::tree::{Mark, Stamp};

impl Build {
    pub(super) fn stamp(&mut self, stamp: &Stamp, documents: &SourceDocuments) {
        let mut specs: Vec<FieldSpec> = stamp
            .lists
            .iter()
            .flat_map(|list| self.field_specs(list, documents))
            .collect();
        specs.extend(
            stamp
                .fields
                .iter()
                .flat_map(|list| FieldSpec::read_all(documents, list)),
        );
        self.index.note(0..self.items.len());
        let size = match &stamp.mark {
            Mark::Namespace { name: text, .. } | Mark::Prefix(text) | Mark::Suffix(text) => text.len(),
            Mark::Pairs(pairs) => weight(pairs),
        };
        for item in self.items.iter_mut().filter(|item| item.is_object()) {
            let mut fields: Vec<Path> = specs.iter().flat_map(|spec| item.fields(spec, true)).collect();
            fields.sort();
            fields.dedup();
            if !self.room.take(OF_A_TOUCH + size * fields.len().max(1)) {
                return;
            }
            match &stamp.mark {
                Mark::Namespace { name, options } => place(item, name, options, fields),
                Mark::Prefix(prefix) => rename(item, prefix, "", &fields),
                Mark::Suffix(suffix) => rename(item, "", suffix, &fields),
                Mark::Pairs(pairs) => {
                    for (key, value) in pairs.fields() {
                        fields
                            .iter()
                            .for_each(|map| item.set(&map.key(key), value.printed().into()));
                    }
                }
            }
        }
    }
}

fn rename(item: &mut BuiltObject, prefix: &str, suffix: &str, fields: &[Path]) {
    if facts::is_never_renamed(item.value["kind"].text()) || (prefix.is_empty() && suffix.is_empty()) {
        return;
    }
    if fields.contains(&"metadata.name".into()) {
        item.remember_name();
        item.prefixes.extend((!prefix.is_empty()).then(|| prefix.to_owned()));
        item.suffixes.extend((!suffix.is_empty()).then(|| suffix.to_owned()));
    }
    for path in fields {
        let name = format!("{prefix}{}{suffix}", path.get(&item.value).text());
        path.put(item.edit(), name.into());
    }
}

fn place(item: &mut BuiltObject, namespace: &str, options: &Value, mut fields: Vec<Path>) {
    item.remember_name();
    let object = &*item.value;
    let is_binding = matches!(object["kind"].text(), "RoleBinding" | "ClusterRoleBinding");
    fields.retain(|path| *path != "metadata.namespace".into() && !(is_binding && path.starts_with(&"subjects".into())));
    if !facts::is_cluster_scoped(object) {
        fields.push("metadata.namespace".into());
    }
    let is_moved = |subject: &Value| match options["setRoleBindingSubjects"].text() {
        "none" => false,
        "allServiceAccounts" => subject["kind"] == "ServiceAccount",
        _ => subject["name"] == "default",
    };
    let subjects = object["subjects"]
        .items_at("subjects")
        .filter(|(_, subject)| is_binding && is_moved(subject));
    fields.extend(subjects.map(|(at, _)| at.at("namespace")));
    fields.retain(|path| options["unsetOnly"] != true || path.get(object).text().is_empty());
    fields.iter().for_each(|path| item.set(path, namespace.into()));
}
