//! Where in a release's values one of its Ingresses is described.

use serde_json::Value;

use crate::deployers::{Release, named_hosts, values};
use crate::model::{Fields, Path, Step};

#[derive(Default)]
pub struct IngressBlock {
    /// The map called `ingress` or so. None if the values have none that is surely its.
    pub field: Option<Path>,
    /// Its key there, if the block is a map of Ingresses.
    pub id: Option<String>,
    /// The value that decides in which file or patch more is written: its host, if the values name that.
    pub anchor: Path,
}

fn is_block(step: &Step) -> bool {
    matches!(step, Step::Key(key) if key.to_lowercase().ends_with("ingress") || key == "ingresses")
}

/// Those that are switched on.
fn blocks(values: &Value, field: &Path, found: &mut Vec<Path>) {
    for (key, inner) in values.fields().filter(|(_, inner)| !values::is_disabled(inner)) {
        match is_block(&Step::key(key)) && inner["enabled"] == true {
            true => found.push(field.key(key)),
            false => blocks(inner, &field.key(key), found),
        }
    }
}

impl IngressBlock {
    pub fn of(ingress: &Value, release: &Release) -> Self {
        let own = named_hosts::in_manifest(ingress);
        let mut named = named_hosts::in_release(release, &[]);
        named.retain(|host| !host.is_route && own.iter().any(|own| own.name == host.name));
        let in_block = named.iter().find_map(|host| {
            let length = host.field.0.iter().position(is_block)? + 1;
            Some((Path(host.field.0[..length].to_vec()), host.field.clone()))
        });
        let only_block = || {
            let mut found = Vec::new();
            blocks(&release.values, &Path::default(), &mut found);
            let [field] = <[Path; 1]>::try_from(found).ok()?;
            Some((field.clone(), field.at("enabled")))
        };
        let Some((field, anchor)) = in_block.or_else(only_block) else {
            let anchor = named.first().map(|host| host.field.clone()).unwrap_or_default();
            return Self {
                anchor,
                ..Self::default()
            };
        };
        // Two Ingresses may have one host, and then the name tells which is which.
        let ids = || {
            field
                .get(&release.values)
                .fields()
                .filter(|(_, inner)| inner.get("hosts").is_some())
                .map(|(id, _)| id)
        };
        let by_name = ids().find(|id| ingress["metadata"]["name"].text().ends_with(&format!("-{id}")));
        let id = by_name.or(ids().find(|id| anchor.starts_with(&field.key(id)))).cloned();
        Self {
            field: Some(field),
            id,
            anchor,
        }
    }
}
