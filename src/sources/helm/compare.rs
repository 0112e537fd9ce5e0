//! Renders an edited chart, and compares its objects with those that are wanted.

use serde_json::Value;

use super::chart::Chart;
use super::goal::RenderGoal;
use super::program::{Helm, Replaced};
use super::render::Render;
use crate::model::{Finding, same};
use crate::sources::noise::Noise;

pub struct Mismatch {
    /// Each with the position that it was wanted for.
    pub missing: Vec<(usize, Value)>,
    pub surplus: Vec<Value>,
}

/// The inner error is Helm's complaint.
pub fn compare(
    chart: &Chart,
    helm: &Helm,
    goal: &RenderGoal,
    replaced: &Replaced,
    mut wanted: Vec<(usize, Value)>,
) -> Result<Result<Mismatch, String>, Finding> {
    let render = |replaced: &Replaced| {
        let output = helm.render(chart, replaced, &goal.scenario)?;
        Ok(output
            .and_then(|output| Render::of(&output, "", chart))
            .and_then(|mut render| {
                render.drop_templates(&goal.old.dropped);
                match render.with_a_new_repeat(&goal.old) {
                    Some(object) => Err(format!("{} prints a key twice", chart.files[object.source.file].path)),
                    None => Ok(render.values()),
                }
            }))
    };
    let mut got = match render(replaced)? {
        Ok(got) => got,
        Err(complaint) => return Ok(Err(complaint)),
    };
    cancel(&mut wanted, &mut got);
    if !got.is_empty() {
        let again: Result<_, Finding> = render(&Replaced::new());
        let noise = Noise::between(&goal.old.values(), &again?.unwrap_or_default());
        wanted
            .iter_mut()
            .map(|(_, value)| value)
            .chain(&mut got)
            .for_each(|value| noise.silence(value));
        cancel(&mut wanted, &mut got);
    }
    Ok(Ok(Mismatch {
        missing: wanted,
        surplus: got,
    }))
}

/// Takes out of both what is in both.
fn cancel(wanted: &mut Vec<(usize, Value)>, got: &mut Vec<Value>) {
    wanted.retain(|(_, value)| {
        got.iter()
            .position(|other| same(value, other))
            .map(|at| got.remove(at))
            .is_none()
    });
}
