//! What the kustomizations that no other includes build today.

use super::{TreeRun, findings, pipe};
use crate::model::{Finding, Purpose};
use crate::sources::rendering::Rendering;

impl TreeRun<'_> {
    /// Those that are among the inputs, or are built from them.
    pub fn renderings(&self) -> Result<Vec<Rendering<'_>>, Finding> {
        let tree = self.tree;
        let builds = self.built(|node| !node.is_included, |node, build| (0, (node, build.items)))?;
        let mut renderings = Vec::new();
        for (node, mut items) in builds {
            items.retain(|item| {
                pipe::purpose(item) == Some(Purpose::Manifest) && !findings::is_excluded(self, item.source)
            });
            if node.is_input || items.iter().any(|item| tree.documents[item.source.0].is_writable) {
                renderings.push(Rendering {
                    folder: node.folder.clone(),
                    objects: items.iter().map(|item| (*item.value).clone()).collect(),
                    place: Box::new(move |position, mut finding| {
                        let item = &items[position];
                        finding.builds.push(node.name.clone());
                        findings::placed(
                            self,
                            item,
                            findings::writer_of(item, &finding.field, &tree.documents),
                            finding,
                        )
                    }),
                });
            }
        }
        Ok(renderings)
    }
}
