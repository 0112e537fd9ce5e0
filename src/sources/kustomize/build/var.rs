//! `vars`: each is bound to its object where it is declared, and expanded at the very end.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::Build;
use crate::model::Fields;
use crate::sources::kustomize::document::{At, SourceDocuments};

impl Build {
    pub(super) fn declare(&mut self, at: &At, documents: &SourceDocuments) {
        let item = self.only(&at.at("objref"), documents);
        self.vars.extend(item.map(|item| (at.clone(), item)));
    }

    pub(super) fn expand_vars(&mut self, documents: &SourceDocuments) {
        let mut values = HashMap::new();
        for (at, item) in self.vars.clone() {
            let value = self.value_of(item, at.at("objref"), at.at("fieldref.fieldPath"), documents);
            values.extend(
                value
                    .filter(|value| !value.is_object() && !value.is_array())
                    .map(|value| (documents.get(&at)["name"].text(), value)),
            );
        }
        let specs = self.field_specs("varReference", documents);
        for item in self.items.iter_mut().filter(|_| !values.is_empty()) {
            for path in specs
                .iter()
                .flat_map(|spec| item.fields(spec, false))
                .collect::<Vec<_>>()
            {
                let field = path.get(&item.value);
                let inside = field
                    .items_at(&path)
                    .chain(field.fields().map(|(key, value)| (path.key(key), value)));
                let texts = inside
                    .chain([(path.clone(), field)])
                    .filter(|(_, value)| value.text().contains("$("));
                let expanded: Vec<_> = texts
                    .map(|(path, value)| (path, expanded(value.text(), &values)))
                    .collect();
                expanded.into_iter().for_each(|(path, value)| item.set(&path, value));
            }
        }
    }
}

/// A text that is one var alone takes the type of its value.
fn expanded(text: &str, values: &HashMap<&str, Value>) -> Value {
    static VAR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\$\(([^)]*)\)").ok());
    if let Some(whole) = text
        .strip_prefix("$(")
        .and_then(|rest| values.get(rest.strip_suffix(')')?))
    {
        return whole.clone();
    }
    let value = |var: &Captures| values.get(&var[1]).map_or(var[0].to_owned(), Value::printed);
    VAR.as_ref()
        .map_or(text.into(), |var| var.replace_all(text, value))
        .into()
}
