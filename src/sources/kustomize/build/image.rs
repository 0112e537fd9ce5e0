//! An entry of `images`.

use serde_json::{Value, json};

use super::field_spec::FieldSpec;
use super::index::{Facet, WantedTexts};
use super::weight::{OF_A_TOUCH, weight};
use super::{Build, ObjectRewrite, Touch};
use crate::k8s::target::WholeRegex;
use crate::k8s::workload::image::Image;
use crate::model::{Fields, Path, Step};
use crate::sources::kustomize::document::{At, SourceDocuments};

/// The entry as a map. Argo CD writes `name=image`, or just the image.
pub fn as_map(entry: &Value) -> Value {
    let Some(text) = entry.as_str() else {
        return entry.clone();
    };
    let (name, image) = text
        .split_once('=')
        .map_or((None, text), |(name, image)| (Some(name), image));
    let Image {
        repository,
        tag,
        digest,
    } = Image::parse(image);
    let fields = [
        ("name", name.unwrap_or(repository)),
        ("newName", name.map_or("", |_| repository)),
        ("newTag", tag),
        ("digest", digest),
    ];
    fields
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (key, json!(text)))
        .collect()
}

pub struct ImagePin {
    entry: Value,
    name: Option<WholeRegex>,
}

impl ImagePin {
    pub fn new(entry: &Value) -> Self {
        let entry = as_map(entry);
        Self {
            name: entry["name"]
                .as_str()
                .and_then(|name| WholeRegex::try_from(name.to_owned()).ok()),
            entry,
        }
    }

    /// None if the entry is not for this image.
    pub fn apply(&self, image: &str) -> Option<String> {
        let (old, name) = (Image::parse(image), self.name.as_ref()?);
        if !names(image).into_iter().any(|text| name.matches(text)) {
            return None;
        }
        let stated = |key: &str| {
            Some(&self.entry[key])
                .filter(|value| !value.is_null())
                .map(Value::printed)
                .unwrap_or_default()
        };
        let [name, tag, digest, suffix] = ["newName", "newTag", "digest", "tagSuffix"].map(stated);
        let (tag, digest) = match (tag.is_empty() && digest.is_empty(), suffix.is_empty()) {
            (false, _) => (tag, digest),
            (true, false) => (format!("{}{suffix}", old.tag), String::new()),
            (true, true) => (old.tag.to_owned(), old.digest.to_owned()),
        };
        let part = |lead: &str, text: &str| {
            if text.is_empty() {
                String::new()
            } else {
                format!("{lead}{text}")
            }
        };
        Some(format!(
            "{}{}{}",
            if name.is_empty() { old.repository } else { &name },
            part(":", &tag),
            part("@", &digest)
        ))
    }
}

/// What an entry's name may match of an image.
pub fn names(image: &str) -> [&str; 2] {
    [Image::parse(image).repository, image]
}

pub fn all_fields(object: &Value, specs: &[FieldSpec]) -> Vec<Path> {
    fields(object)
        .into_iter()
        .chain(specs.iter().flat_map(|spec| spec.find(object, false)))
        .collect()
}

/// kustomize takes any list of containers, at any depth, except in a CRD.
pub fn fields(object: &Value) -> Vec<Path> {
    fn descend(value: &Value, path: &mut Path, found: &mut Vec<Path>) {
        for (key, inner) in value
            .fields()
            .filter(|(_, inner)| inner.is_object() || inner.is_array())
        {
            let has_containers = matches!(key.as_str(), "containers" | "initContainers");
            path.below([Step::key(key)], |path| {
                let items = || inner.items().iter().enumerate();
                let containers = items().filter(|(_, item)| has_containers && item["image"].is_string());
                found.extend(containers.map(|(index, _)| path.index(index).at("image")));
                descend(inner, path, found);
                items().for_each(|(index, item)| path.below([Step::Index(index)], |path| descend(item, path, found)));
            });
        }
    }
    let mut found = Vec::new();
    if object["kind"] != "CustomResourceDefinition" {
        descend(object, &mut Path::default(), &mut found);
    }
    found
}

impl Build {
    pub(super) fn set_images(&mut self, entry: &At, position: usize, documents: &SourceDocuments) {
        let (pin, specs) = (
            ImagePin::new(documents.get(entry)),
            self.field_specs("images", documents),
        );
        self.index.look_for_images_at(&specs);
        let wanted = pin.name.iter().map(WantedTexts::Matching).collect();
        let mut is_met = false;
        for index in self.index.candidates(&self.items, &[(Facet::Image, wanted)]) {
            let item = &mut self.items[index];
            let before = item.value.clone();
            let paths = all_fields(&before, &specs).into_iter().filter(|_| item.is_object());
            let images: Vec<_> = paths
                .filter_map(|path| Some((pin.apply(path.get(&before).as_str()?)?, path)))
                .collect();
            if images.is_empty() {
                continue;
            }
            is_met = true;
            images
                .into_iter()
                .for_each(|(image, path)| path.put(item.edit(), image.into()));
            let after = item.value.clone();
            item.touches.push(Touch::Image(ObjectRewrite {
                entry: entry.clone(),
                step: Some(position),
                before,
                after,
            }));
            self.index.note([index]);
            if !self.room.take(OF_A_TOUCH + weight(&item.value)) {
                return;
            }
        }
        if !is_met {
            self.note_unpinned(entry, pin.entry["name"].text(), documents);
        }
    }
}
