//! The entries that have lost their object to a fix, as when a run was killed between two files.

use serde_json::{Value, json};

use super::select::ObjectSelector;
use super::{Build, image};
use crate::k8s::apis;
use crate::k8s::target::WholeRegex;
use crate::k8s::workload::catalog;
use crate::k8s::workload::image::Image;
use crate::model::{Fields, ObjectName, Path, group_and_version};
use crate::sources::kustomize::document::{At, SourceDocuments};

#[derive(Clone)]
pub struct UnmatchedEntry {
    pub at: At,
    /// The entry, if it is in order so long as it picks an object in some other build.
    pub unless_used: Option<At>,
    pub problem: String,
}

impl Build {
    /// For a selector that picks nothing. It is a miss if it would pick an object but for that one's type.
    pub(super) fn note_unmatched(&mut self, at: At, entry: &At, selector: &Value) {
        let kind = selector["kind"].text();
        let is_named = !selector["name"].text().is_empty() && !selector["name"].text().contains(['*', '+', '|']);
        let may_be_converted = kind == "Deployment" && is_named;
        let mut untyped = selector.clone();
        let stated = ["apiVersion", "group", "version"].map(|key| Path::from(key).remove(&mut untyped));
        if !may_be_converted && stated.iter().flatten().all(|part| part.text().is_empty()) {
            return;
        }
        if may_be_converted {
            Path::from("kind").put(&mut untyped, json!("Deployment|DaemonSet"));
        }
        let found = self
            .picked_by(&ObjectSelector::new(&untyped), true)
            .into_iter()
            .map(|position| &*self.items[position].value);
        // The type that it states must be one that the object has had, or may get.
        let is_meant = |object: &&Value| {
            let mut versions = apis::versions_of(object["kind"].text());
            apis::is_built_in(object["apiVersion"].text()) && versions.any(|version| states(&stated, version))
        };
        let mut movable = found.filter(is_meant);
        // With neither a kind nor a name, any object would do.
        let Some(object) = movable.next().filter(|_| is_named || !kind.is_empty()) else {
            return;
        };
        let problem = format!(
            "this picks nothing, and seems meant for {}, which is {}",
            ObjectName::of(object),
            object["apiVersion"].text()
        );
        self.misses.push(UnmatchedEntry {
            at,
            unless_used: Some(entry.clone()),
            problem,
        });
    }

    /// For an entry of `images` that fits nothing. It is a miss if the build runs that controller from elsewhere,
    /// and no entry beside it is for that image.
    pub(super) fn note_unpinned(&mut self, entry: &At, name: &str, documents: &SourceDocuments) {
        let Some(product) = catalog::product_of(Image::parse(name)) else {
            return;
        };
        let mut images = self.items.iter().flat_map(|item| {
            image::fields(&item.value)
                .into_iter()
                .map(|path| Image::parse(path.get(&item.value).text()))
        });
        let list = At {
            document: entry.document,
            path: entry.path.split_last().map(|(list, _)| list).unwrap_or_default(),
        };
        let is_pinned = |image: &Image| {
            documents
                .get(&list)
                .items()
                .iter()
                .any(|other| image::as_map(other)["name"] == image.repository)
        };
        let is_its = |image: &Image| catalog::product_of(*image).is_some_and(|other| std::ptr::eq(other, product));
        if let Some(image) = images.find(|image| is_its(image) && !is_pinned(image)) {
            let problem = format!("this fits no image, and seems meant for {}", image.repository);
            self.misses.push(UnmatchedEntry {
                at: entry.clone(),
                unless_used: Some(entry.clone()),
                problem,
            });
        }
    }

    /// For an entry that leads to no field of the object that it picks, so that kustomize gives up.
    pub(super) fn note_misfit(&mut self, at: At, position: usize) {
        let item = &self.items[position];
        if item.unknown_effect.is_none() && apis::is_listed(item.value["kind"].text()) {
            let (name, version) = (ObjectName::of(&item.value), item.value["apiVersion"].text());
            let problem = format!("this does not fit {name}, which is {version}, so the build fails");
            self.misses.push(UnmatchedEntry {
                at,
                unless_used: None,
                problem,
            });
        }
    }
}

/// Whether a selector's `apiVersion`, `group` and `version` fit an apiVersion, as far as it has them.
fn states(stated: &[Option<Value>; 3], api_version: &str) -> bool {
    let (group, version) = group_and_version(api_version);
    stated.iter().zip([api_version, group, version]).all(|(pattern, part)| {
        let pattern = pattern.as_ref().map_or("", Value::text);
        pattern.is_empty() || WholeRegex::try_from(pattern.to_owned()).is_ok_and(|pattern| pattern.matches(part))
    })
}
