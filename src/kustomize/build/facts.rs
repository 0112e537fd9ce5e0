//! Which fields kustomize changes, from overlays/kustomize.yaml.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::field_spec::FieldSpec;
use crate::k8s::{apis, data};
use crate::model::{Fields, group_and_version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Table {
    pod_specs: BTreeMap<String, String>,
    fields: HashMap<String, Vec<Row>>,
    references: Vec<ReferenceRow>,
    never_renamed: Vec<String>,
    schemas: Vec<String>,
    merge_keys: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Row {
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
    from: Vec<Row>,
}

/// The fields that follow the name of an object of one type.
pub struct Reference {
    /// Has no path.
    pub to: FieldSpec,
    pub from: Vec<FieldSpec>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| data::load(include_str!("../../../overlays/kustomize.yaml")));

static FIELDS: LazyLock<HashMap<&str, Vec<FieldSpec>>> =
    LazyLock::new(|| TABLE.fields.iter().map(|(list, rows)| (list.as_str(), expand(rows))).collect());

pub static REFERENCES: LazyLock<Vec<Reference>> = LazyLock::new(|| {
    let kinds = TABLE.references.iter().flat_map(|row| row.to.iter().map(move |kind| (row, kind)));
    let reference = |(row, kind): (&ReferenceRow, &String)| Reference {
        to: FieldSpec::new("", &row.version, kind, "", false),
        from: expand(&row.from),
    };
    kinds.map(reference).collect()
});

fn expand(rows: &[Row]) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for row in rows {
        let kinds: Vec<&str> = match &row.kinds[..] {
            [] if row.in_pods => TABLE.pod_specs.keys().map(String::as_str).collect(),
            [] => vec![""],
            kinds => kinds.iter().map(String::as_str).collect(),
        };
        for kind in kinds {
            let lead = TABLE.pod_specs.get(kind).filter(|_| row.in_pods).map_or(String::new(), |pod| format!("{pod}/"));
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
    TABLE.schemas.iter().any(|known| object["apiVersion"] == **known)
}

pub fn is_cluster_scoped(object: &Value) -> bool {
    let (group, _) = group_and_version(object["apiVersion"].text());
    let is_policy = object["kind"] == "PodSecurityPolicy";
    has_schema(object) && (is_policy || apis::is_cluster_scoped(group, object["kind"].text()))
}

/// The merge keys of one object's lists.
#[derive(Clone, Copy)]
pub struct MergeKeys<'v>(Option<&'v str>);

impl<'v> MergeKeys<'v> {
    pub fn of(object: &'v Value) -> Self {
        // The lists inside a CRD's schema only look like those of a pod.
        Self(Some(object["kind"].text()).filter(|kind| has_schema(object) && *kind != "CustomResourceDefinition"))
    }

    /// None if a patch replaces the list whole.
    pub fn get(self, list: &str) -> Option<&'static str> {
        let kind = self.0?;
        let is_atomic = list == "ports" && matches!(kind, "NetworkPolicy" | "Endpoints");
        let key = TABLE.merge_keys.get(&format!("{kind}.{list}")).or(TABLE.merge_keys.get(list));
        key.filter(|_| !is_atomic).map(String::as_str)
    }
}
