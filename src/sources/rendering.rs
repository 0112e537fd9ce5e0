//! A build or a render as a trace needs it: its objects, and the way back to their sources.

use crate::model::{Body, Finding};

pub struct Rendering<'a> {
    /// That of its kustomization or chart.
    pub folder: String,
    pub objects: Vec<Body>,
    /// Places a finding about the object at this position at the source that is responsible.
    pub place: Box<dyn Fn(usize, Finding) -> Finding + 'a>,
}
