//! An entry of `images` that pins what a fix upgrades.

use serde_json::Value;

use super::subject::TouchedObject;
use crate::k8s::workload::image::Image;
use crate::model::{Fields, Path};
use crate::sources::difference::counterpart;
use crate::sources::kustomize::build::image::{self, ImagePin, as_map};
use crate::sources::kustomize::document::SourceDocuments;

pub fn carry(subject: &TouchedObject, documents: &mut SourceDocuments) {
    let Some(fix) = subject.fix else { return };
    let rewrite = subject.rewrite;
    let as_read = documents.as_read(&rewrite.entry);
    let pin = ImagePin::new(as_read);
    let stage = fix.at(&rewrite.after);
    let pinned = image::fields(&rewrite.before)
        .into_iter()
        .filter(|path| pin.apply(path.get(&rewrite.before).text()).is_some());
    for path in pinned {
        let (path, _) = counterpart(&path, &rewrite.before, subject.now);
        let Some(now) = path.get(subject.now).as_str() else {
            continue;
        };
        let mut result = subject.now.clone();
        if let Some(image) = pin.apply(now) {
            path.put(&mut result, image.into());
        }
        let goal = stage.goal(&result);
        let wanted = path.get(&goal).text();
        // The entry keeps its hold on the image, even where the base now gives the same without it.
        if pin.apply(now).as_deref() != Some(wanted) && !wanted.is_empty() {
            documents.set(&rewrite.entry, pinning(as_read, now, wanted), &subject.author());
        }
    }
}

fn pinning(old: &Value, image: &str, wanted: &str) -> Value {
    let from = Image::parse(image);
    let to = Image::parse(wanted);
    let mut entry = as_map(old);
    let set = |entry: &mut Value, key: &'static str, text: &str| match text {
        "" => {
            Path::from(key).remove(entry);
        }
        text => Path::from(key).put(entry, text.into()),
    };
    if ImagePin::new(&entry).apply(image).is_none() {
        set(&mut entry, "name", from.repository);
    }
    if from.repository != to.repository || !entry["newName"].is_null() {
        set(&mut entry, "newName", to.repository);
    }
    let pins_version = ["newTag", "digest", "tagSuffix"]
        .iter()
        .any(|key| !entry[key].is_null());
    if pins_version || (from.tag, from.digest) != (to.tag, to.digest) {
        set(&mut entry, "newTag", to.tag);
        set(&mut entry, "digest", to.digest);
        set(&mut entry, "tagSuffix", "");
    }
    match old {
        Value::String(_) if entry["newName"].is_null() => wanted.into(),
        Value::String(_) => format!("{}={wanted}", entry["name"].text()).into(),
        _ => entry,
    }
}
