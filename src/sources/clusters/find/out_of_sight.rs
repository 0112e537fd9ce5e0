//! What the repository shows of objects that lbfix cannot build: the charts that kustomize inflates, the patches of a
//! remote base, and the hosts in a file that is not read.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::follow::{Deployer, Follower};
use super::install::{PendingRelease, ReleaseOrigin};
use crate::controllers::nginx::settings::is_called_like_controllers;
use crate::deployers::stand_in::UnseenPart;
use crate::deployers::{self, Release, inflated, named_hosts};
use crate::k8s::kinds;
use crate::model::file_names::{joined, normalised};
use crate::model::{Fields, Header, Problem};
use crate::sources::clusters::part::{FolderPart, Unseen};
use crate::sources::clusters::site::Site;
use crate::sources::deployed::with_namespace;
use crate::sources::kustomize::build::{Build, BuiltObject, operation};
use crate::sources::kustomize::document::At;
use crate::sources::kustomize::tree::{self, BuildStep, PatchDocument, Tree};
use crate::yaml;

fn of_file(name: &str, text: &str, is_excluded: bool) -> Option<Unseen> {
    let (sites, mut hosts): (Vec<Site>, Vec<_>) = named_hosts::in_text(text, &Release::default())
        .into_iter()
        .map(|(line, host)| (Site::Line(name.to_owned(), line), host))
        .unzip();
    hosts.iter_mut().for_each(|host| host.is_mention = is_excluded);
    let (why, help) = match is_excluded {
        true => ("is excluded", "take it out of `exclude`"),
        false => ("is a template, or is encrypted", "render or decrypt it for the run"),
    };
    let part = UnseenPart {
        title: name.to_owned(),
        why: why.to_owned(),
        cause: "a file that is not read".to_owned(),
        help: help.to_owned(),
        hosts,
    };
    (!sites.is_empty()).then_some(Unseen { part, sites })
}

impl Follower<'_> {
    pub fn look_past_gaps(&mut self, part: usize, folder: &mut FolderPart, build: &Build) {
        let tree = &self.loader.tree;
        let nodes = tree.nodes_below([folder.node]);
        let mut met: HashSet<_> = build.items.iter().flat_map(BuiltObject::patches).collect();
        let steps = || nodes.iter().flat_map(|&node| &tree.nodes[node].steps);
        let patches = steps().filter_map(|step| {
            if let BuildStep::Patch(patch) = step {
                Some(patch)
            } else {
                None
            }
        });
        let mut stamped = steps().filter_map(|step| step.mark()?.namespace());
        let namespace = stamped
            .next_back()
            .or(folder.default_namespace.as_deref())
            .unwrap_or("default")
            .to_owned();

        let mut patches_controller = false;
        for patch in patches.filter(|patch| met.insert(patch.body)) {
            let (value, site) = (glimpse(tree, patch), Site::Document(At::root(patch.body)));
            let value = folder
                .variables
                .as_ref()
                .and_then(|variables| variables.apply(&value))
                .unwrap_or(value);
            let is_setting = [kinds::CONFIG_MAP.name, kinds::SERVICE.name].contains(&value["kind"].text());
            if is_setting && is_called_like_controllers(value["metadata"]["name"].text()) {
                patches_controller = true;
                self.parts[part]
                    .controller_namespaces
                    .push(value["metadata"]["namespace"].text().to_owned());
                folder.glimpses.push((value, site));
            } else if named_hosts::is_route_kind(value["kind"].text()) {
                self.parts[part]
                    .unseen
                    .extend(of_patch(&value, &tree.documents[patch.body.0].value, &site));
            }
        }

        let (mut read, mut unread) = (HashSet::new(), Vec::new());
        for node in nodes.iter().map(|&node| &tree.nodes[node]) {
            let file = normalised(tree::file_of(&tree.documents, &self.loader.loaded.files, node.document));
            let (kustomization, at) = (&tree.documents[node.document.0].value, At::root(node.document));
            let deployer = Deployer::of_file(Site::Document(at), &file, part);
            for mut release in inflated::releases(kustomization, &node.folder, &namespace, &self.around(&deployer)) {
                let problem = Problem::new("its kustomization patches what the chart renders").at(&release.field);
                release
                    .unread
                    .extend(patches_controller.then(|| problem.help("put those settings into its values")));
                let mut pending = PendingRelease::new(release, deployer.clone());
                pending.origin = ReleaseOrigin::Inflated;
                self.releases.push(pending);
            }
            read.extend(node.files());
            // A file that is encrypted, or is a template, has no documents in the build.
            let listed = ["resources", "bases"]
                .into_iter()
                .flat_map(|list| kustomization[list].texts());
            let gathered = node
                .deployer
                .iter()
                .flat_map(|edits| &edits.resources)
                .map(String::as_str);
            for name in listed
                .chain(gathered)
                .map(|path| normalised(&joined(&node.folder, path)))
            {
                let text = self.repository.text(&name).unwrap_or_default();
                if !read.contains(&name) || text.contains("\nsops:") {
                    unread.push(name);
                }
            }
        }
        for name in unread {
            self.look_into_unread(&name, part, Some((folder, &namespace)));
        }
    }

    /// SOPS may leave most of a release or a ConfigMap readable. `build` is the one that lists the file, with its
    /// namespace.
    pub fn look_into_unread(&mut self, name: &str, part: usize, mut build: Option<(&mut FolderPart, &str)>) {
        let text = self.repository.text(name).unwrap_or_default();
        let is_excluded = build.is_none() && self.search.config.exclude.has(name);
        self.parts[part].unseen.extend(of_file(name, &text, is_excluded));
        let documents = yaml::split::split(&text).into_iter().filter(|_| !is_excluded);
        let objects = documents.filter_map(|piece| yaml::read(&text[piece.body]).ok());
        for mut object in objects.filter(|object| object["sops"].is_object()) {
            if let Some((folder, namespace)) = &build {
                object = folder
                    .variables
                    .as_ref()
                    .and_then(|all| all.apply(&object))
                    .unwrap_or(object);
                object = with_namespace(&object, namespace).unwrap_or(object);
            }
            let (header, site) = (Header::of(&object), Site::Line(name.to_owned(), 0));
            if deployers::is_deployer(&header) {
                self.take_in(Arc::new(object), Deployer::of_file(site, name, part));
            } else if let Some((folder, _)) = &mut build
                && header.is(kinds::CONFIG_MAP)
                && is_called_like_controllers(header.name())
            {
                self.parts[part]
                    .controller_namespaces
                    .push(header.namespace().to_owned());
                folder.glimpses.push((object, site));
            }
        }
    }
}

/// What a patch makes of an object that has nothing but its header.
fn glimpse(tree: &Tree, patch: &PatchDocument) -> Value {
    let body = &*tree.documents[patch.body.0].value;
    let target = &patch.entry.path.get(&tree.documents[patch.entry.document.0].value)["target"];
    let stated = |key: &str, own: &Value| {
        if target[key].is_null() {
            own.clone()
        } else {
            target[key].clone()
        }
    };
    let metadata = json!({
        "name": stated("name", &body["metadata"]["name"]),
        "namespace": stated("namespace", &body["metadata"]["namespace"]),
        "annotations": body["metadata"]["annotations"].as_object().cloned().unwrap_or_default(),
    });
    let mut object = json!({"apiVersion": "v1", "kind": stated("kind", &body["kind"]), "metadata": metadata});
    for key in ["data", "spec"] {
        object[key] = body[key].as_object().cloned().unwrap_or_default().into();
    }
    // A controller's Service is a balancer unless the patch says otherwise.
    if object["kind"] == kinds::SERVICE.name && object["spec"]["type"].is_null() {
        object["spec"]["type"] = "LoadBalancer".into();
    }
    body.items().iter().fold(object, |object, one| {
        operation::apply(object.clone(), one).unwrap_or(object)
    })
}

fn of_patch(glimpse: &Value, body: &Value, site: &Site) -> Option<Unseen> {
    let hosts = named_hosts::in_manifest(if body.is_array() { body } else { glimpse });
    let sites: Vec<Site> = hosts.iter().map(|host| site.at(&host.field)).collect();
    let part = UnseenPart {
        title: format!("the {} that a patch is for", glimpse["kind"].text()),
        why: "comes from a remote base, a chart or a plugin".to_owned(),
        cause: "a base that is out of sight".to_owned(),
        help: "pipe what kustomize builds to lbfix".to_owned(),
        hosts,
    };
    (!sites.is_empty()).then_some(Unseen { part, sites })
}
