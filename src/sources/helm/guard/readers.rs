//! A helper or a value that changes, and is also read by an object that never rendered.

use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::{Obstacle, TemplateEdit, arranged};
use crate::sources::helm::references;
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template::{ActionRole, ROOT, Template};

/// That object would get a part of the fix, which was not meant for it.
pub fn check(coverage: &Coverage, object: &RenderedObject, edits: &[TemplateEdit]) -> Result<(), Obstacle> {
    let chart = coverage.chart;
    let shared = arranged(edits.iter().filter(|edit| chart.is_shared(edit.spot())));
    let manifests = chart
        .templates()
        .filter(|(file, _)| !shared.is_empty() && chart.files[*file].is_manifest());
    for spot in manifests.flat_map(|(file, template)| idle_prints(coverage, object, file, template)) {
        let read = references::all_read(chart, spot);
        if let Some(edit) = shared
            .iter()
            .find(|edit| read.iter().any(|origin| origin.is_touched_by(edit)))
        {
            let place = chart.locate_spot(edit.spot());
            let problem = format!(
                "{place} would have to change, and this line, which none of the given values renders, reads it too"
            );
            return Err(Obstacle::new(spot, problem).advice(coverage.way_to_cover(spot)));
        }
    }
    Ok(())
}

/// The printing actions of a template that never ran, but for those of the object itself.
fn idle_prints(coverage: &Coverage, object: &RenderedObject, file: usize, template: &Template) -> Vec<Spot> {
    let prints = template
        .actions
        .iter()
        .filter(|action| action.role == ActionRole::Print && template.define_of(action.branch) == ROOT);
    let is_own =
        |spot: &Spot| file == object.source.file && template.outline.document_at(spot.at).start == object.source.start;
    // A checksum is meant to follow whatever it covers.
    let is_checksum = |spot: &Spot| {
        template
            .action_at(spot.at)
            .is_some_and(|action| template.text[action.body.clone()].contains("sha256sum"))
    };
    let spots = prints.map(|action| Spot {
        file,
        at: action.range.start,
    });
    spots
        .filter(|spot| !is_own(spot) && !is_checksum(spot) && coverage.awaits_values(*spot))
        .collect()
}
