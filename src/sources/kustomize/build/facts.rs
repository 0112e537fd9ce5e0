//! Which fields kustomize changes, from overlays/kustomize.yaml.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::field_spec::FieldSpec;
use crate::data;
use crate::model::{Fields, group_and_version};
use crate::schema::{self, MergeStrategy, Schema, TypeLayout};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FieldTable {
    pod_specs: BTreeMap<String, String>,
    fields: HashMap<String, Vec<FieldRow>>,
    references: Vec<ReferenceRow>,
    never_renamed: Vec<String>,
    schemas: Vec<String>,
    merged_lists: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct FieldRow {
    group: String,
    version: String,
    kinds: Vec<String>,
    in_pods: bool,
    paths: Vec<String>,
    create: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReferenceRow {
    to: Vec<String>,
    #[serde(default)]
    version: String,
    from: Vec<FieldRow>,
}

/// The fields that follow the name of an object of one type.
pub struct NameReference {
    /// Has no path.
    pub to: FieldSpec,
    pub from: Vec<FieldSpec>,
}

static TABLE: LazyLock<FieldTable> = LazyLock::new(|| data::load(include_str!("../../../../overlays/kustomize.yaml")));

static FIELDS: LazyLock<HashMap<&str, Vec<FieldSpec>>> = LazyLock::new(|| {
    TABLE
        .fields
        .iter()
        .map(|(list, rows)| (list.as_str(), expand(rows)))
        .collect()
});

pub static REFERENCES: LazyLock<Vec<NameReference>> = LazyLock::new(|| {
    let kinds = TABLE
        .references
        .iter()
        .flat_map(|row| row.to.iter().map(move |kind| (row, kind)));
    let reference = |(row, kind): (&ReferenceRow, &String)| NameReference {
        to: FieldSpec::new("", &row.version, kind, "", false),
        from: expand(&row.from),
    };
    kinds.map(reference).collect()
});

fn expand(rows: &[FieldRow]) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for row in rows {
        let kinds: Vec<&str> = match &row.kinds[..] {
            [] if row.in_pods => TABLE.pod_specs.keys().map(String::as_str).collect(),
            [] => vec![""],
            kinds => kinds.iter().map(String::as_str).collect(),
        };
        for kind in kinds {
            let lead = TABLE
                .pod_specs
                .get(kind)
                .filter(|_| row.in_pods)
                .map_or(String::new(), |pod| format!("{pod}/"));
            let spec = |path| FieldSpec::new(&row.group, &row.version, kind, &format!("{lead}{path}"), row.create);
            specs.extend(row.paths.iter().map(spec));
        }
    }
    specs
}

pub fn fields(list: &str) -> &'static [FieldSpec] {
    FIELDS.get(list).map_or(&[], Vec::as_slice)
}

pub fn is_never_renamed(kind: &str) -> bool {
    TABLE.never_renamed.iter().any(|known| known == kind)
}

fn has_schema(object: &Value) -> bool {
    let api_version = object["apiVersion"].text();
    TABLE.schemas.iter().any(|known| known == api_version)
}

pub fn is_cluster_scoped(object: &Value) -> bool {
    let (group, _) = group_and_version(object["apiVersion"].text());
    has_schema(object) && schema::is_cluster_scoped(group, object["kind"].text())
}

/// The merge keys of the lists at one place in an object.
#[derive(Clone, Copy)]
pub struct MergeKeys(TypeLayout);

impl MergeKeys {
    pub fn of(object: &Value) -> Self {
        Self(if has_schema(object) {
            Schema::of(object).layout()
        } else {
            TypeLayout::Opaque
        })
    }

    /// Those inside a field, or inside each of its items if it is a list.
    pub fn inside(self, field: &str) -> Self {
        match self.0.field(field) {
            list @ TypeLayout::List(_) => Self(list.item()),
            map => Self(map),
        }
    }

    /// None if a patch replaces the list whole.
    pub fn get(self, list: &str) -> Option<&'static str> {
        match self.0.strategy(list)? {
            MergeStrategy::ByKey(key) if TABLE.merged_lists.iter().any(|known| known == list) => Some(key),
            _ => None,
        }
    }
}
