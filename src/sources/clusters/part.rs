//! One thing that is applied to a cluster: a build, or a release.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::site::Site;
use crate::deployers::named_hosts::NamedHost;
use crate::deployers::stand_in::UnseenPart;
use crate::deployers::{Release, TargetCluster, ValuesHome, Variables};
use crate::engine::Hold;
use crate::model::file_names::joined;
use crate::model::{Finding, Path};
use crate::sources::deployed::{add_common_metadata, with_namespace};
use crate::sources::helm::{ReleaseChart, ReleaseObject};
use crate::sources::kustomize::build::BuiltObject;
use crate::sources::kustomize::document::DocumentId;
use crate::sources::noise::Noise;

#[derive(Default)]
pub struct Part {
    /// What a finding says has built it. Empty for a file that is applied by itself.
    pub name: String,
    pub entry: usize,
    /// The part that holds its deployer, and the document of that if it has one.
    pub parent: Option<(usize, Option<DocumentId>)>,
    /// The name of that deployer, as an ApplicationSet's document stands for many.
    pub deployer: String,
    /// Its AppProject, if that is an Application.
    pub project: Option<String>,
    /// Why that leaves in the cluster what is taken out of the files.
    pub lingering: Option<&'static str>,
    /// Why what that deploys may differ from what lbfix makes of it.
    pub doubt: Option<Hold>,
    /// The cluster that a deployer sends it to, unless it goes where its entry point does.
    pub destination: Option<TargetCluster>,
    /// It is among the paths given, or something that deploys it is.
    pub is_given: bool,
    pub content: PartContent,
    pub unseen: Vec<Unseen>,
    /// The hosts of its Ingresses.
    pub hosts: Vec<(NamedHost, Site)>,
    pub has_routes: bool,
    /// The names of what one cluster cannot be given twice.
    pub identities: Vec<String>,
    /// Where it has ingress-nginx, or its settings.
    pub controller_namespaces: Vec<String>,
    /// Each is about its field of what is written at the site.
    pub findings: Vec<(Site, Finding)>,
}

#[derive(Default)]
pub enum PartContent {
    #[default]
    Nothing,
    Folder(Box<FolderPart>),
    Release(Arc<ReleasePart>),
}

/// What is not examined, and where each of its hosts is written.
#[derive(Clone)]
pub struct Unseen {
    pub part: UnseenPart,
    pub sites: Vec<Site>,
}

#[derive(Default)]
pub struct FolderPart {
    pub node: usize,
    pub default_namespace: Option<String>,
    pub common_metadata: Value,
    pub variables: Option<Variables>,
    /// By name, those files of its generated ConfigMaps that may hold values or settings.
    pub texts: HashMap<String, String>,
    /// What its patches show of the objects of a remote base or a chart.
    pub glimpses: Vec<(Value, Site)>,
}

pub struct ReleasePart {
    pub release: Release,
    /// That of the object or file which declares it.
    pub site: Site,
    /// None if it is not rendered.
    pub chart: Option<Arc<ReleaseChart>>,
    pub objects: Arc<[ReleaseObject]>,
    /// No deployer installs it.
    pub is_by_hand: bool,
    /// It installs ingress-nginx, and only its values show how.
    pub stands_for_controller: bool,
    pub noise: OnceLock<Noise>,
}

impl Part {
    pub fn folder(&self) -> Option<&FolderPart> {
        if let PartContent::Folder(folder) = &self.content {
            Some(folder)
        } else {
            None
        }
    }

    pub fn release(&self) -> Option<&ReleasePart> {
        if let PartContent::Release(release) = &self.content {
            Some(release)
        } else {
            None
        }
    }

    /// Those that are not examined too, each with where it is written and whether its paths are known.
    pub fn named_hosts(&self) -> impl Iterator<Item = (&NamedHost, &Site, bool)> {
        let unseen = self
            .unseen
            .iter()
            .flat_map(|unseen| unseen.part.hosts.iter().zip(&unseen.sites));
        let seen = self.hosts.iter().map(|(host, site)| (host, site, true));
        seen.chain(unseen.map(|(host, site)| (host, site, false)))
    }

    pub fn has_hosts(&self) -> bool {
        self.has_routes || self.named_hosts().any(|(host, ..)| !host.is_mention)
    }
}

impl FolderPart {
    /// An object of its build as the cluster gets it.
    pub fn deployed(&self, item: &BuiltObject) -> Arc<Value> {
        let mut value = item.value.clone();
        if !value.is_object() {
            return value;
        }
        for (key, text) in item
            .files
            .iter()
            .filter_map(|(key, name)| Some((key, self.texts.get(name)?)))
        {
            Path::from("data")
                .key(key)
                .put(Arc::make_mut(&mut value), text.as_str().into());
        }
        if let Some(filled) = self.variables.as_ref().and_then(|variables| variables.apply(&value)) {
            value = Arc::new(filled);
        }
        if self.common_metadata.is_object() {
            add_common_metadata(Arc::make_mut(&mut value), &self.common_metadata);
        }
        let placed = self
            .default_namespace
            .as_deref()
            .and_then(|namespace| with_namespace(&value, namespace));
        placed.map_or(value, Arc::new)
    }
}

impl ReleasePart {
    pub fn declaration(&self) -> Site {
        self.site.at(&self.release.field)
    }

    /// `holders` are the sites of the objects that it has looked up.
    pub fn site_of_value(&self, path: &Path, holders: &[Site]) -> Site {
        let Some(place) = self.release.place_of(path) else {
            return self.declaration();
        };
        match place.home {
            ValuesHome::InPlace | ValuesHome::Text | ValuesHome::Parameter => self.site.at(place.field),
            ValuesHome::File(name) => Site::File(name.clone()).at(place.inner),
            ValuesHome::Object(number, field) => {
                let holder = &holders[*number];
                match holder.built(field).and_then(|(item, _)| item.file_at(field)) {
                    Some(name) => Site::File(name.to_owned()).at(place.inner),
                    None => holder.at(field),
                }
            }
        }
    }

    /// The path in the chart of an object's template, if the repository has that.
    pub fn own_template(&self, position: usize) -> Option<&str> {
        let path = self.objects[position].template.as_deref();
        path.filter(|path| self.release.chart.folder.is_some() && !path.starts_with("charts/"))
    }

    /// The path and the text of that template, if it has no actions.
    pub fn plain_template(&self, position: usize) -> Option<(&str, &str)> {
        let (own, mut templates) = (self.own_template(position)?, self.chart.as_ref()?.own_templates());
        templates.find(|(path, text)| *path == own && !text.contains("{{"))
    }

    pub fn site_of_object(&self, position: usize) -> Site {
        let template = self.release.chart.folder.as_ref().zip(self.own_template(position));
        template.map_or_else(
            || self.declaration(),
            |(folder, path)| Site::Line(joined(folder, path), 0),
        )
    }
}
