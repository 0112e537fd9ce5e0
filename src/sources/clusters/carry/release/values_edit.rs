//! An edit of a release's values, made in the object, the patch or the file where its neighbour is written.

use serde_json::{Value, json};

use super::{ReleaseEdits, ReleaseStep, values_text};
use crate::deployers::{ValuesHome, values};
use crate::k8s::kinds;
use crate::model::file_names::{joined, normalised};
use crate::model::{Fields, Path, Step};
use crate::sources::clusters::carry::Carrier;
use crate::sources::clusters::carry::draft::{Editor, ReleaseEdit, SourcesDraft};
use crate::sources::clusters::objects::is_input;
use crate::sources::clusters::site::Site;
use crate::sources::kustomize::build::{BuiltObject, operation::pointer};
use crate::sources::kustomize::document::{At, Author};
use crate::sources::kustomize::findings::writer_of;
use crate::sources::pipe::FixReasons;

#[derive(Clone)]
pub struct ValuesEdit {
    /// A value beside which it is written.
    anchor: Path,
    field: Path,
    value: Value,
    /// The field is a list, and the value a further item. Otherwise it is merged.
    appends: bool,
}

impl ValuesEdit {
    pub fn set(anchor: &Path, field: Path, value: Value) -> Self {
        Self {
            anchor: anchor.clone(),
            field,
            value,
            appends: false,
        }
    }

    pub fn append(anchor: &Path, field: Path, item: Value) -> Self {
        Self {
            appends: true,
            ..Self::set(anchor, field, item)
        }
    }

    /// A new key follows the one that leads to the anchor. A new switch comes first.
    pub fn apply(&self, values: &mut Value) {
        let known = self.field.steps_in(values);
        let mut new = self.field.get(values).clone();
        match self.appends {
            true => new = new.items().iter().chain([&self.value]).cloned().collect(),
            false => values::merge(&mut new, &self.value),
        }
        self.field.put(values, new);
        let parent = Path(self.field.0[..known].to_vec());
        if let (Some(Step::Key(key)), Some(Value::Object(map))) = (self.field.0.get(known), parent.find_mut(values)) {
            let neighbour = self.anchor.0.get(known).filter(|_| self.anchor.starts_with(&parent));
            let after = map
                .keys()
                .position(|other| Some(&Step::key(other)) == neighbour)
                .map(|position| position + 1);
            let position = if key == "enabled" { Some(0) } else { after };
            if let Some((position, value)) =
                position.and_then(|position| Some((position, map.shift_remove(key.as_ref())?)))
            {
                map.shift_insert(position.min(map.len()), key.to_string(), value);
            }
        }
    }
}

/// Where a map of values is written.
enum ValuesSpot<'a> {
    Map(At),
    Text(At),
    /// The operations of a JSON patch, and the field of the values in the object that it patches.
    Operations(At, &'a BuiltObject, Path),
    File(String, Path),
}

impl<'a> Carrier<'a, '_> {
    /// Whether a file that is no manifest may be changed or created.
    pub(in super::super) fn may_write_file(&self, name: &str) -> bool {
        let (outside, real) = (self.run.outside, self.run.outside.name_of(name));
        let is_own =
            |name: &str| self.levels.is_in_given_folder(name) && !self.run.config.exclude.has(&normalised(name));
        let may_be_there = real.as_deref().map_or_else(|| !outside.would_ignore(name), is_own);
        self.run.tree.edits_files && is_own(name) && may_be_there && !outside.leads_out(name)
    }

    pub(super) fn name_in_chart(&self, part: usize, path: &str) -> Option<String> {
        let folder = self.clusters.parts[part].release()?.release.chart.folder.as_ref()?;
        Some(joined(folder, path)).filter(|name| self.may_write_file(name))
    }

    pub(super) fn may_write(&self, part: usize, edits: &ReleaseEdits) -> bool {
        edits.values.iter().all(|edit| self.spot(part, &edit.anchor).is_some())
            && edits.files.keys().all(|path| self.name_in_chart(part, path).is_some())
    }

    /// None if that is a Secret, a template, or something that may not change.
    fn spot(&self, part: usize, anchor: &Path) -> Option<ValuesSpot<'a>> {
        let release = self.clusters.parts[part].release()?;
        let (field, home) = release.release.map_with(anchor)?;
        let spot = match (home, &release.site) {
            (ValuesHome::File(name), _) => ValuesSpot::File(name.clone(), Path::default()),
            (ValuesHome::InPlace, Site::File(name)) => ValuesSpot::File(name.clone(), field.clone()),
            (ValuesHome::InPlace, Site::Built(item)) => self.spot_in(item, field, anchor, ValuesSpot::Map),
            (ValuesHome::Text, Site::Built(item)) => self.spot_in(item, field, &Path::default(), ValuesSpot::Text),
            (ValuesHome::Object(number, field), _) => match &self.clusters.holders[*number] {
                Site::Built(item) if item.value["kind"] == kinds::CONFIG_MAP.name => match item.file_at(field) {
                    Some(name) => ValuesSpot::File(name.to_owned(), Path::default()),
                    None => self.spot_in(item, field, &Path::default(), ValuesSpot::Text),
                },
                _ => return None,
            },
            _ => return None,
        };
        let is_writable = match &spot {
            ValuesSpot::File(name, _) => self.may_write_file(name),
            ValuesSpot::Map(at) | ValuesSpot::Text(at) | ValuesSpot::Operations(at, ..) => {
                self.run.tree.edits_files
                    && self.run.tree.documents[at.document.0].is_writable
                    && is_input(self.run, at.document)
            }
        };
        is_writable.then_some(spot)
    }

    /// In the last patch that sets the anchor, or else in the object itself.
    fn spot_in(
        &self,
        item: &'a BuiltObject,
        field: &Path,
        anchor: &Path,
        plain: fn(At) -> ValuesSpot<'a>,
    ) -> ValuesSpot<'a> {
        let writer = writer_of(item, &field.join(&anchor.0), &self.run.tree.documents);
        let document = writer.map_or(item.source, |at| at.document);
        match self.before.value(document).is_array() {
            true => ValuesSpot::Operations(At::root(document), item, field.clone()),
            false => plain(At {
                document,
                path: field.clone(),
            }),
        }
    }

    pub(in super::super) fn write_step(
        &self,
        step: &ReleaseStep,
        editor: Editor,
        draft: &mut SourcesDraft,
    ) -> Option<()> {
        self.write_edits(&step.edits, (step.cluster, step.part), (editor, &step.reasons), draft)
    }

    pub(super) fn write_edits(
        &self,
        edits: &ReleaseEdits,
        (cluster, part): (usize, usize),
        (editor, reasons): (Editor, &FixReasons),
        draft: &mut SourcesDraft,
    ) -> Option<()> {
        let mut places = Vec::new();
        for (path, text) in &edits.files {
            let name = self.name_in_chart(part, path)?;
            places.push((
                draft
                    .other_files
                    .edit(&name, self.run.outside, reasons, |_| Some(text.clone()))?,
                None,
            ));
        }
        let (spellings, variables) = (&self.goals[cluster].spellings, self.clusters.variables_of(part));
        for edit in &edits.values {
            let edit = ValuesEdit {
                value: spellings.with_variables(&edit.value, variables),
                ..edit.clone()
            };
            let (at, new) = match self
                .spot(part, &edit.anchor)
                .filter(|_| spellings.fits(&edit.value, variables))?
            {
                ValuesSpot::File(name, root) => {
                    let change =
                        |text: &str| values_text::edited(text, &root, &edit.anchor, &|values| edit.apply(values));
                    places.push((draft.other_files.edit(&name, self.run.outside, reasons, change)?, None));
                    continue;
                }
                ValuesSpot::Map(at) => {
                    let mut values = Some(draft.documents.get(&at).clone()).filter(Value::is_object)?;
                    edit.apply(&mut values);
                    (at, values)
                }
                ValuesSpot::Text(at) => {
                    let text = draft.documents.get(&at).as_str()?;
                    let new = values_text::edited(text, &Path::default(), &edit.anchor, &|values| edit.apply(values))?;
                    (at, new.into())
                }
                ValuesSpot::Operations(at, item, field) => {
                    let operations = with_operation(draft.documents.get(&at), field.get(&item.value), &field, &edit)?;
                    (at, operations)
                }
            };
            let author = Author {
                source: at.document,
                reasons,
            };
            draft.documents.set(&at, new, &author);
            places.push((normalised(self.run.file_of(at.document)), Some(at.document)));
        }
        let noted = |(file, document)| ReleaseEdit {
            editor,
            part,
            file,
            document,
        };
        draft.release_edits.extend(places.into_iter().map(noted));
        Some(())
    }
}

/// `values` are those of the patched object, at `field`. An operation can add only where the parent is there.
fn with_operation(operations: &Value, values: &Value, field: &Path, edit: &ValuesEdit) -> Option<Value> {
    let length = (edit.field.steps_in(values) + 1).min(edit.field.0.len());
    let inner = Path(edit.field.0[..length].to_vec());
    let path = pointer(&field.join(&inner.0));
    let (mut all, mut values) = (
        operations.items().to_vec(),
        Some(values.clone()).filter(Value::is_object)?,
    );
    if let Some(last) = all.pop_if(|last| last["path"] == path) {
        inner.put(&mut values, last["value"].clone());
    }
    edit.apply(&mut values);
    all.push(json!({"op": "add", "path": path, "value": inner.get(&values)}));
    Some(all.into())
}
