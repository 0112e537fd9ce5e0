//! A container's flags in branches that never rendered, which a fix may have to drop or would contradict.

use serde_json::Value;

use crate::model::{Fields, Path};
use crate::sources::helm::chart::Chart;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::Obstacle;
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template::OutlineLabel;
use crate::sources::helm::template_edits::{TemplateNode, node_of, unrendered};
use crate::sources::pipe::PipedChange;

/// The `args` and `command` of each container, where a template spells them out.
pub fn flag_lists<'c>(chart: &'c Chart, object: &RenderedObject) -> Vec<(Path, TemplateNode<'c>)> {
    let containers = Path::from("spec.template.spec.containers");
    let lists = containers
        .get(&object.value)
        .items_at(&containers)
        .flat_map(|(container, _)| ["args", "command"].map(|key| container.at(key)));
    lists
        .filter_map(|list| Some((list.clone(), node_of(chart, object, &list)?)))
        .collect()
}

/// Each such flag is tried on the overlays, as if it had rendered.
pub fn check(
    coverage: &Coverage,
    object: &RenderedObject,
    change: &PipedChange,
    fixed: &dyn Fn(Value) -> Value,
) -> Result<(), Obstacle> {
    for (list, node) in flag_lists(coverage.chart, object) {
        let idle = node
            .children()
            .filter(|item| item.item().label == OutlineLabel::Dash && coverage.awaits_values(item.spot()));
        for (item, flag) in idle.filter_map(|item| Some((item, flag_of(item)?))) {
            let name = name_of(&flag);
            let has_it = |value: &Value| list.get(value).texts().any(|other| name_of(other) == name);
            let mut tried = object.value.clone();
            list.index(list.get(&object.value).items().len())
                .put(&mut tried, flag.clone().into());
            let is_added = !has_it(&object.value) && has_it(&change.after);
            if is_added || !has_it(&fixed(tried)) {
                return Err(unrendered(coverage, item.spot(), name));
            }
        }
    }
    Ok(())
}

/// None for what is no flag, or has an action in its name.
fn flag_of(item: TemplateNode) -> Option<String> {
    let text = item.scalar();
    let name = Some(name_of(text)).filter(|name| name.starts_with('-') && !name.contains("{{"))?;
    Some(if text.contains("{{") {
        format!("{name}=1")
    } else {
        text.to_owned()
    })
}

fn name_of(flag: &str) -> &str {
    flag.split('=').next().unwrap_or(flag)
}
