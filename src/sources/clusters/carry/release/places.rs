//! The places for a plain object that go with a release: its chart, its values, and a folder that its helmfile installs.

use std::sync::Arc;

use serde_json::Value;

use super::ReleaseEdits;
use super::behaviour::{forwards, is_route};
use super::block::IngressBlock;
use super::route_values::KNOWN;
use super::values_edit::ValuesEdit;
use crate::deployers::helmfile;
use crate::model::file_names::{file_name, folder_of, joined};
use crate::model::{Fields, Path};
use crate::sources::clusters::carry::draft::{Editor, ReleaseEdit, SourcesDraft};
use crate::sources::clusters::carry::places::as_stem;
use crate::sources::clusters::carry::wishes::Wish;
use crate::sources::clusters::carry::{Carrier, gateway_of};
use crate::sources::clusters::objects::ClusterObject;
use crate::sources::clusters::site::Site;
use crate::sources::helm::route_template::{OBJECTS, OBJECTS_PATH, OBJECTS_TEMPLATE};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ReleasePlace {
    /// A new file of this name among the templates of a chart that is installed once.
    ChartFile(String),
    /// The list of whole objects under this key of the values, beside this field.
    Values(String, Path),
    /// A new file in a folder that becomes a further release, in this environment or in all.
    Helmfile {
        helmfile: String,
        file: String,
        environment: Option<String>,
    },
}

impl Carrier<'_, '_> {
    pub(in super::super) fn places_in_release(
        &self,
        cluster: usize,
        anchor: &ClusterObject,
        wanted: &Value,
    ) -> Vec<ReleasePlace> {
        let release = self.clusters.parts[anchor.part].release();
        let Some((release, chart)) = release.and_then(|release| Some((release, release.chart.as_ref()?))) else {
            return Vec::new();
        };
        let is_of_gateway = gateway_of(wanted).is_some();
        if release.is_by_hand {
            let names_the_release =
                forwards(wanted) || (!is_of_gateway && !is_route(wanted) && wanted["spec"]["targetRefs"].is_array());
            let follows_its_name = || {
                self.helm
                    .as_ref()
                    .is_none_or(|(helm, _)| release.follows_its_name(helm))
            };
            // Its namespace is a guess, which an object in another one would have to name.
            let is_elsewhere = wanted["metadata"]["namespace"] != release.release.namespace;
            if is_elsewhere
                || (is_of_gateway && !self.clusters.all[cluster].is_lone_chart)
                || (names_the_release && follows_its_name())
            {
                return Vec::new();
            }
        }
        let folder = release.release.chart.folder.as_ref();
        let name = folder
            .filter(|_| self.clusters.is_installed_once(release))
            .and_then(|folder| self.free_name(&joined(folder, "templates"), wanted, anchor));
        let template = name
            .filter(|name| self.may_write_file(name))
            .map(ReleasePlace::ChartFile);

        let beside_host = IngressBlock::of(&anchor.value, &release.release).anchor;
        let of_chart = KNOWN
            .objects
            .iter()
            .map(String::as_str)
            .filter(|key| !is_of_gateway && chart.mentions(&format!(".Values.{key}")));
        let keys = of_chart.chain(folder.filter(|_| release.is_by_hand || !is_of_gateway).map(|_| OBJECTS));
        let list = |key: &str| {
            // A later list takes the place of an earlier one.
            let is_used = !release.release.values[key].items().is_empty();
            ReleasePlace::Values(
                key.to_owned(),
                if is_used {
                    Path::default().key(key)
                } else {
                    beside_host.clone()
                },
            )
        };
        template.into_iter().chain(keys.map(list)).collect()
    }

    /// First for all environments, and then for the cluster's alone.
    pub(in super::super) fn places_in_helmfile(&self, anchor: &ClusterObject, wanted: &Value) -> Vec<ReleasePlace> {
        let part = &self.clusters.parts[anchor.part];
        let Some(Site::File(name)) = part
            .release()
            .filter(|release| !release.is_by_hand)
            .map(|release| &release.site)
        else {
            return Vec::new();
        };
        let own = file_name(name).split('.').next().filter(|stem| *stem != "helmfile");
        let place = |environment: Option<&String>| {
            let words = ["routing"]
                .into_iter()
                .chain(own)
                .chain(environment.map(String::as_str));
            let folder = joined(folder_of(name), &as_stem(&words.collect::<Vec<_>>().join("-")));
            let file = self.free_name(&folder, wanted, anchor)?;
            let is_free = self.run.outside.files_below(&folder, true).is_empty();
            (is_free && self.may_write_file(name) && self.may_write_file(&file)).then(|| ReleasePlace::Helmfile {
                helmfile: name.clone(),
                file,
                environment: environment.cloned(),
            })
        };
        let environment = part.destination.as_ref().map(|cluster| &cluster.name);
        place(None)
            .into_iter()
            .chain(environment.and_then(|name| place(Some(name))))
            .collect()
    }

    /// None if Helm would take some of its text for an action.
    pub(in super::super) fn as_written_in(
        &self,
        place: &ReleasePlace,
        cluster: usize,
        part: usize,
        wanted: &Value,
    ) -> Option<Value> {
        let mut object = Some(wanted.clone()).filter(|object| !object.to_string().contains("{{"))?;
        let release = &self.clusters.parts[part].release()?.release;
        if !matches!(place, ReleasePlace::Helmfile { .. }) && object["metadata"]["namespace"] == release.namespace {
            Path::from("metadata.namespace").remove(&mut object);
        }
        match place {
            ReleasePlace::Values(..) => self.follow_release_name(cluster, part, &mut object),
            // Only values get Flux's variables.
            _ if !self.goals[cluster].spellings.fits(&object, None) => return None,
            _ => {}
        }
        Some(object)
    }

    /// A chart that stands alone has its own Gateway, named for the release and in its namespace.
    pub(super) fn follow_release_name(&self, cluster: usize, part: usize, value: &mut Value) {
        if let Some(own) = self.clusters.parts[part]
            .release()
            .filter(|_| self.clusters.all[cluster].is_lone_chart)
        {
            let additions = self.goals[cluster].wanted.additions.iter();
            let gateways: Vec<&str> = additions
                .filter_map(|addition| gateway_of(&addition.value)?.as_str())
                .collect();
            with_release_name(value, &own.release.name, &gateways);
        }
    }

    pub(in super::super) fn write_into_release(
        &self,
        wish: &Wish,
        part: usize,
        place: &ReleasePlace,
        editor: Editor,
        draft: &mut SourcesDraft,
    ) -> Option<()> {
        let (reasons, value) = (&self.addition_of(wish).reasons, wish.placement.value.clone());
        let (file, model) = match place {
            ReleasePlace::Values(key, anchor) => {
                let mut edits = ReleaseEdits::default();
                edits
                    .values
                    .push(ValuesEdit::append(anchor, Path::default().key(key), value));
                let chart = self.clusters.parts[part].release()?.chart.as_ref()?;
                if key == OBJECTS && !chart.mentions(&format!(".Values.{OBJECTS}")) {
                    let is_free = chart.own_templates().all(|(path, _)| path != OBJECTS_PATH);
                    edits
                        .files
                        .insert(is_free.then_some(OBJECTS_PATH)?.to_owned(), OBJECTS_TEMPLATE.to_owned());
                }
                return self.write_edits(&edits, (wish.cluster, part), (editor, reasons), draft);
            }
            ReleasePlace::ChartFile(file) => (file, joined(folder_of(folder_of(file)), "values.yaml")),
            ReleasePlace::Helmfile {
                helmfile,
                file,
                environment,
            } => {
                let folder = file_name(folder_of(file));
                if !draft
                    .other_files
                    .0
                    .keys()
                    .any(|known| folder_of(known) == folder_of(file))
                {
                    let namespace = value["metadata"]["namespace"].text();
                    let reasons = vec![(reasons.first()?.0, format!("installs {folder}"))];
                    let edit =
                        |text: &str| helmfile::with_folder(helmfile, text, folder, namespace, environment.as_deref());
                    draft.other_files.edit(helmfile, self.run.outside, &reasons, edit)?;
                }
                (file, helmfile.clone())
            }
        };
        draft
            .other_files
            .add_object(file, (Arc::new(value), reasons.clone()), &model, self.run.outside);
        draft.release_edits.push(ReleaseEdit {
            editor,
            part,
            file: file.clone(),
            document: None,
        });
        Some(())
    }
}

fn with_release_name(value: &mut Value, release: &str, gateways: &[&str]) {
    let is_of_gateway = gateways.iter().any(|gateway| value["name"].text().starts_with(gateway));
    if let Some(rest) = value["name"].text().strip_prefix(release).filter(|_| is_of_gateway) {
        let name = format!("{{{{ .Release.Name }}}}{rest}");
        Path::from("name").put(value, name.into());
        Path::from("namespace").remove(value);
    }
    match value {
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| with_release_name(field, release, gateways)),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| with_release_name(item, release, gateways)),
        _ => {}
    }
}
