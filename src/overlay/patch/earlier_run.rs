//! Recognises an object that the target no longer matches because an earlier run renamed or relabelled it.

use crate::k8s::selector::Selector;
use crate::k8s::target::{Target, WholeRegex};
use crate::model::{Object, Path};

/// Whether the object meets every condition of the target but those on the `written` fields.
pub fn could_have_matched(target: &Target, object: &Object, written: &[Path]) -> bool {
    let is_written = |field: &Path| written.iter().any(|path| field.starts_with(path));
    let pattern = |given: &Option<WholeRegex>, field: &'static str| {
        given.as_ref().filter(|_| !is_written(&field.into())).cloned()
    };
    let selector = |given: &Option<Selector>, map: &'static str| {
        given
            .as_ref()
            .map(|selector| selector.without(|key| is_written(&Path::from(map).key(key))))
    };
    let rest = Target {
        group: pattern(&target.group, "apiVersion"),
        version: pattern(&target.version, "apiVersion"),
        kind: pattern(&target.kind, "kind"),
        name: pattern(&target.name, "metadata.name"),
        namespace: pattern(&target.namespace, "metadata.namespace"),
        label_selector: selector(&target.label_selector, "metadata.labels"),
        annotation_selector: selector(&target.annotation_selector, "metadata.annotations"),
    };
    rest.matches(object)
}
