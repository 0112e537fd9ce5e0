//! Fields that name another object follow it to its final name and namespace.

use foldhash::{HashMap, HashMapExt, HashSet};
use serde_json::Value;

use super::facts::{self, NameReference};
use super::field_spec::FieldSpec;
use super::{Build, BuiltObject, select};
use crate::k8s::target::NO_NAMESPACE;
use crate::model::{Fields, Path};
use crate::sources::kustomize::document::{At, SourceDocuments};

/// The items of one kind that have had one name.
#[derive(Default)]
struct Namesakes {
    all: Vec<usize>,
    by_namespace: HashMap<String, Vec<usize>>,
    by_affixes: HashMap<(Vec<String>, Vec<String>), Vec<usize>>,
}

/// By kind and name.
type EarlierNames = HashMap<(String, String), Namesakes>;

impl Build {
    pub(super) fn follow_names(&mut self, documents: &SourceDocuments) {
        let mut earlier = EarlierNames::new();
        for (index, item) in self.items.iter().enumerate().filter(|(_, item)| item.is_object()) {
            for was in &item.earlier {
                let namesakes = earlier.entry((was.kind.clone(), was.name.clone())).or_default();
                if namesakes.all.last() != Some(&index) {
                    namesakes.all.push(index);
                    namesakes
                        .by_namespace
                        .entry(select::namespace(&item.value).to_owned())
                        .or_default()
                        .push(index);
                    namesakes
                        .by_affixes
                        .entry((item.prefixes.clone(), item.suffixes.clone()))
                        .or_default()
                        .push(index);
                }
            }
        }
        let mut users = Vec::new();
        for list in self
            .configurations
            .iter()
            .map(|&document| At::root(document).at("nameReference"))
        {
            for at in (0..documents.get(&list).items().len()).map(|index| list.index(index)) {
                users.push(NameReference {
                    from: FieldSpec::read_all(documents, &at.at("fieldSpecs")),
                    to: FieldSpec::read(documents, at),
                });
            }
        }
        if earlier.is_empty() && users.is_empty() {
            return;
        }
        let mut by_kind = HashMap::<String, Vec<usize>>::new();
        for (index, item) in self.items.iter().enumerate() {
            for kind in [item.value["kind"].text(), ""] {
                by_kind.entry(kind.to_owned()).or_default().push(index);
            }
        }
        let renamed: HashSet<&String> = earlier.keys().map(|(kind, _)| kind).collect();
        let is_renamed = |reference: &&NameReference| renamed.contains(&reference.to.kind);
        for NameReference { to, from } in facts::REFERENCES.iter().filter(is_renamed).chain(&users) {
            for spec in from {
                for &index in by_kind.get(&spec.kind).into_iter().flatten() {
                    for path in self.items[index].fields(spec, false) {
                        self.follow(index, &path, to, &earlier);
                    }
                }
            }
        }
    }

    /// The field is a name, a map with a name and perhaps a namespace, or a list of either.
    fn follow(&mut self, index: usize, path: &Path, to: &FieldSpec, earlier: &EarlierNames) {
        let referrer = &self.items[index];
        let field = path.get(&referrer.value);
        if let Value::Array(items) = field {
            return (0..items.len()).for_each(|item| self.follow(index, &path.index(item), to, earlier));
        }
        let name = field.as_str().unwrap_or(field["name"].text());
        let is_other_role = *path == "roleRef.name".into() && referrer.value["roleRef"]["kind"] != *to.kind;
        let Some(namesakes) = earlier
            .get(&(to.kind.clone(), name.to_owned()))
            .filter(|_| !is_other_role)
        else {
            return;
        };
        let Some(referral) = self.referral(referrer, field["namespace"].as_str(), to, namesakes) else {
            return;
        };
        let metadata = &referral.value["metadata"];
        let mut updates = vec![(
            if field.is_object() {
                path.at("name")
            } else {
                path.clone()
            },
            metadata["name"].clone(),
        )];
        if field.is_object() && metadata["namespace"].is_string() {
            updates.push((path.at("namespace"), metadata["namespace"].clone()));
        }
        for (path, value) in updates {
            self.items[index].set(&path, value);
        }
    }

    /// `stated` is the namespace that the reference gives, if any.
    fn referral(
        &self,
        referrer: &BuiltObject,
        stated: Option<&str>,
        to: &FieldSpec,
        namesakes: &Namesakes,
    ) -> Option<&BuiltObject> {
        let own = select::namespace(&referrer.value);
        let mut reach = vec![own, NO_NAMESPACE];
        reach.extend(stated.filter(|stated| to.kind == "ServiceAccount" && *stated != own));
        let nearby: Vec<&[usize]> = match own {
            NO_NAMESPACE => vec![&namesakes.all],
            _ => reach
                .iter()
                .filter_map(|namespace| namesakes.by_namespace.get(*namespace))
                .map(Vec::as_slice)
                .collect(),
        };
        let fits = |other: &&BuiltObject| {
            let now = select::namespace(&other.value);
            let is_as_stated =
                |stated| now == stated || other.earlier.first().is_some_and(|was| was.namespace == stated);
            to.selects(&other.value) && (own == NO_NAMESPACE || reach.contains(&now)) && stated.is_none_or(is_as_stated)
        };
        // One with the very prefixes and suffixes of the referrer wins. The shorter list is searched for it.
        let alike = namesakes
            .by_affixes
            .get(&(referrer.prefixes.clone(), referrer.suffixes.clone()));
        let alike = alike.filter(|alike| alike.len() <= nearby.iter().map(|list| list.len()).sum());
        if let Some(found) = alike.into_iter().flatten().map(|&other| &self.items[other]).find(fits) {
            return Some(found);
        }
        let mut candidates: Vec<&BuiltObject> = nearby
            .into_iter()
            .flatten()
            .map(|&other| &self.items[other])
            .filter(fits)
            .collect();
        for allows_none in [true, false] {
            let agree = |a: &[String], b: &[String]| match a.is_empty() || b.is_empty() {
                true => allows_none || a == b,
                false => a.ends_with(b) || b.ends_with(a),
            };
            if candidates.len() > 1 {
                candidates.retain(|other| {
                    agree(&other.prefixes, &referrer.prefixes) && agree(&other.suffixes, &referrer.suffixes)
                });
            }
        }
        candidates.first().copied()
    }
}
