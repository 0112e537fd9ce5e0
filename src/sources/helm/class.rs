//! An Ingress whose class a release can choose. With the class in the field, a release that names another in the
//! annotation would be refused, and one that names a class with no IngressClass would lose its controller.

use super::chart::{Chart, Spot};
use super::references::{self, ValueReference};
use super::render::RenderedObject;
use super::template::OutlineLabel;
use super::template_edits::{TemplateNode, node_of};
use crate::k8s::view::CLASS_ANNOTATION;
use crate::model::{Finding, Path, code};

fn annotations() -> Path {
    "metadata.annotations".into()
}

pub fn values_may_override(chart: &Chart, ingress: &RenderedObject) -> bool {
    let reads_values = |node: TemplateNode| {
        let actions = node.line_actions().iter();
        let mut read = actions.flat_map(|action| {
            references::of(
                chart,
                Spot {
                    at: action.range.start,
                    ..node.spot()
                },
            )
        });
        read.any(|reference| matches!(reference, ValueReference::Values(_)))
    };
    let [map, class] = [annotations(), annotations().key(CLASS_ANNOTATION)].map(|path| node_of(chart, ingress, &path));
    let (Some(map), Some(class)) = (map, class) else {
        return ingress.document.is_some();
    };
    let printed = map.children().filter(|node| node.item().label == OutlineLabel::Printed);
    [map, class].into_iter().chain(printed).any(reads_values)
}

pub fn kept() -> Finding {
    let message = "it keeps its class annotation, as a release's values can set another";
    let mut finding = Finding::new(code::INGRESS_CLASS_KEPT, message)
        .help("nothing needs doing while the controller honours the annotation");
    finding.field = annotations().key(CLASS_ANNOTATION);
    finding
}
