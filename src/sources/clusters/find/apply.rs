//! The folders that the deployers apply: each is built, and its objects are taken in.

use std::sync::Arc;

use super::follow::{Deployer, Follower};
use crate::deployers::FolderOrder;
use crate::engine::Hold;
use crate::input::Origin;
use crate::model::file_names::{file_name, is_yaml, normalised};
use crate::model::{ObjectName, Problem, code};
use crate::sources::clusters::part::{FolderPart, PartContent};
use crate::sources::clusters::site::Site;
use crate::sources::kustomize::DeployedFolder;
use crate::sources::kustomize::build::Builder;
use crate::sources::kustomize::build::weight::{MOST_IN_ALL, too_large};
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::kustomize::tree;

impl Follower<'_> {
    pub fn apply(&mut self, order: &FolderOrder, deployer: &Deployer) {
        let is_by_name = deployer.object.is_null();
        let folder = if is_by_name {
            Some(order.path.clone())
        } else {
            self.repository.name_at(&deployer.file, &order.source, &order.path)
        };
        let Some(folder) = folder else {
            return self.report_missing(order, deployer);
        };
        let name = if is_by_name {
            folder.clone()
        } else {
            ObjectName::of(&deployer.object).to_string()
        };
        let repository = self.repository;
        let deployed = DeployedFolder {
            name: &name,
            folder: &folder,
            files: &|| repository.files_below(&folder),
            order,
            edits: order.edits_field.get(&deployer.object),
            written: deployer.site.built(&order.edits_field),
        };
        let Some(node) = self.loader.deployed_folder(&deployed) else {
            return;
        };
        let part = self.add_part(name, deployer);
        let entry = self.parts[part].entry;
        self.entries[entry].deploys_folders = true;
        let nodes = &self.loader.tree.nodes;
        let paths: Vec<String> = nodes[node]
            .bases()
            .map(|base| nodes[base].folder.clone())
            .chain(nodes[node].files().cloned())
            .collect();
        paths.iter().for_each(|path| self.reach(path, part));
        let unfollowed = order.unfollowed.as_deref().cloned().map(|problem| {
            let message = format!("for {}, {}", self.parts[part].name, problem.message);
            let hold = Hold::new("a build that cannot be followed", message, &problem.help);
            self.loader.unexamined.deployer_patches += usize::from(self.is_given(deployer));
            self.report(deployer, code::DEPLOYER_NOT_FOLLOWED, problem);
            hold
        });
        self.parts[part].doubt = deployer.doubt.clone().or(unfollowed);
        let folder = FolderPart {
            node,
            default_namespace: order.default_namespace.clone(),
            common_metadata: order.common_metadata.clone(),
            variables: self.variables(order, deployer),
            ..FolderPart::default()
        };
        self.build(part, folder);
    }

    fn report_missing(&mut self, order: &FolderOrder, deployer: &Deployer) {
        let (code, problem) = if self.repository.is_own(&order.source) && !order.path.contains(['$', '{']) {
            let problem = Problem::new(format!(
                "its path {} is not in the repository, or has no manifests",
                order.path
            ));
            (
                code::DEPLOYER_PATH_MISSING,
                problem.help("correct the path; if a script makes the folder, run that first"),
            )
        } else {
            let problem = Problem::new("what it deploys is not in this repository, and is not examined");
            (
                code::DEPLOYER_NOT_FOLLOWED,
                problem.help("if that serves a host, give lbfix a checkout of it as a path too"),
            )
        };
        self.loader.unexamined.deployed_paths += usize::from(self.is_given(deployer));
        self.report(deployer, code, problem.at(&order.path_field));
    }

    pub fn build(&mut self, part: usize, mut folder: FolderPart) {
        let tree = &self.loader.tree;
        let node = &tree.nodes[folder.node];
        let as_read = SourceDocuments::new(&tree.documents);
        let build = Builder::new(tree, &as_read)
            .keeping(&tree.bases)
            .build_with_hashes(folder.node);
        self.weight += build.weight(tree);
        if build.room.is_spent() || self.weight > MOST_IN_ALL {
            self.loader.refusal.get_or_insert_with(too_large);
        }
        if self.loader.refusal.is_some() {
            return;
        }
        for (key, name) in build.items.iter().flat_map(|item| &item.files) {
            let may_be_read = is_yaml(key) || !file_name(key).contains('.');
            folder.texts.extend(
                may_be_read
                    .then(|| self.repository.text(name))
                    .flatten()
                    .map(|text| (name.clone(), text)),
            );
        }
        if node.is_partial {
            self.look_past_gaps(part, &mut folder, &build);
        }
        for item in build
            .items
            .into_iter()
            .filter(|item| item.value.is_object() && !item.is_loose_file())
        {
            let (value, source) = (folder.deployed(&item), item.source);
            let file = normalised(tree::file_of(
                &self.loader.tree.documents,
                &self.loader.loaded.files,
                source,
            ));
            let is_input = self
                .loader
                .loaded
                .file_named(&file)
                .is_some_and(|file| self.loader.loaded.files[file].origin != Origin::Nearby);
            self.entries[self.parts[part].entry].has_inputs |= is_input;
            let holder = Deployer {
                source: Some(source),
                ..Deployer::of_file(Site::Built(Arc::new(item)), &file, part)
            };
            self.take_in(value, holder);
        }
        self.parts[part].content = PartContent::Folder(Box::new(folder));
    }
}
