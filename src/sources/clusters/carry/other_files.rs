//! The files that no build reads as manifests: values, a chart's templates, a helmfile and what that installs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::model::file_names::normalised;
use crate::output;
use crate::outside::Files;
use crate::sources::pipe::FixReasons;
use crate::yaml::{self, encoding::Encoding};

/// Those that change or are new, by their names.
#[derive(Clone, Default)]
pub struct OtherFiles(pub BTreeMap<String, OtherFile>);

#[derive(Clone, Default)]
pub struct OtherFile {
    /// None for a new one.
    pub old: Option<(String, Encoding)>,
    pub text: String,
    pub reasons: FixReasons,
    /// If it is a new file of manifests.
    pub objects: Vec<(Arc<Value>, FixReasons)>,
}

impl OtherFile {
    pub fn bytes(&self) -> Vec<u8> {
        match &self.old {
            Some((_, encoding)) => encoding.encode(&self.text).into_owned(),
            None => self.text.clone().into_bytes(),
        }
    }
}

fn read(name: &str, outside: &dyn Files) -> Option<(String, Encoding)> {
    yaml::decode_file(name, outside.read(name.as_ref()).ok()?).ok()
}

impl OtherFiles {
    /// `edit` gets the text so far, which is empty for a new file. Returns the file's one name.
    pub fn edit(
        &mut self,
        name: &str,
        outside: &dyn Files,
        reasons: &FixReasons,
        edit: impl FnOnce(&str) -> Option<String>,
    ) -> Option<String> {
        let name = outside.name_of(name).unwrap_or(name.to_owned());
        let mut file = self.0.get(&name).cloned().unwrap_or_else(|| {
            let old = read(&name, outside);
            OtherFile {
                text: old.as_ref().map(|(text, _)| text.clone()).unwrap_or_default(),
                old,
                ..OtherFile::default()
            }
        });
        let text = edit(&file.text)?;
        if text != file.text {
            file.text = text;
            let new: FixReasons = reasons
                .iter()
                .filter(|reason| !file.reasons.contains(reason))
                .cloned()
                .collect();
            file.reasons.extend(new);
            self.0.insert(name.clone(), file);
        }
        Some(normalised(&name))
    }

    /// A new file takes the manner of the file `model`.
    pub fn add_object(&mut self, name: &str, object: (Arc<Value>, FixReasons), model: &str, outside: &dyn Files) {
        let file = self.0.entry(name.to_owned()).or_default();
        file.objects.push(object);
        let (model, _) = read(model, outside).unwrap_or_default();
        file.text = output::new_file(file.objects.iter().map(|(value, _)| &**value), &model);
    }
}
