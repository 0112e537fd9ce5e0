//! The patches of an Ingress that routes replace, which go with it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::sources::clusters::objects::PartBuild;
use crate::sources::kustomize::build::{BuiltObject, Touch};
use crate::sources::kustomize::document::{At, Author, DocumentId, SourceDocuments};
use crate::sources::kustomize::tree::{BuildStep, Tree};

/// What the patches of all the builds apply to.
pub struct PatchTargets {
    /// The objects that any entry picks.
    objects: HashSet<DocumentId>,
    /// By the body of each patch.
    targets: HashMap<DocumentId, HashSet<DocumentId>>,
}

impl PatchTargets {
    pub fn of(builds: &[PartBuild]) -> Self {
        let (mut objects, mut targets) = (HashSet::new(), HashMap::<_, HashSet<_>>::new());
        for item in builds.iter().flat_map(|part| &part.build.items) {
            for touch in &item.touches {
                objects.insert(item.source);
                if let Touch::Patch(_, body) = touch {
                    targets.entry(*body).or_default().insert(item.source);
                }
            }
        }
        Self { objects, targets }
    }

    /// Whether anything patches it, in any build.
    pub fn has(&self, item: &BuiltObject) -> bool {
        self.objects.contains(&item.source)
    }

    /// Removes the patches of an object that apply to nothing but the `removed` ones. Returns whether nothing is left
    /// that names it alone.
    pub fn remove_patches(
        &self,
        item: &BuiltObject,
        removed: &HashSet<DocumentId>,
        author: &Author,
        tree: &Tree,
        documents: &mut SourceDocuments,
    ) -> bool {
        for touch in &item.touches {
            let (entry, body) = match touch {
                Touch::Patch(rewrite, body) if self.targets[body].is_subset(removed) => (&rewrite.entry, *body),
                Touch::Patch(..) => continue,
                _ => return false,
            };
            documents.set(&At::root(body), Value::Null, author);
            let mut steps = tree.nodes.iter().flat_map(|node| &node.steps);
            let bodies = steps.find_map(|step| match step {
                BuildStep::Patch(patch) if patch.entry == *entry => Some(&patch.bodies),
                _ => None,
            });
            if bodies.is_some_and(|bodies| bodies.iter().all(|body| documents.value(*body).is_null())) {
                documents.set(entry, Value::Null, author);
            }
        }
        !documents.blocked.contains_key(&item.source)
    }
}
