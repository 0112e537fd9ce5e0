//! A List or ResourceList. Its items are written apart where the layout allows that, and else it is one document.

mod apart;
mod assemble;
mod extent;
mod whole;

use serde_json::Value;

use super::job::{Done, WriteJob};
use crate::input::ListDocument;
use crate::model::Finding;

/// `krm_results` are the list's new `results`, if those change.
pub fn write(job: &WriteJob, list: &ListDocument, krm_results: Option<Value>) -> Result<Done, Finding> {
    let mut shell = list.shell.clone();
    let has_new_results = krm_results.is_some();
    if let (Some(results), Some(fields)) = (krm_results, shell.as_object_mut()) {
        fields.insert("results".to_owned(), results);
    }
    if let Some(cut) = &list.cut
        && let Some(done) = apart::write(job, &list.items, cut, has_new_results.then_some(&mut shell))
    {
        return Ok(done);
    }
    whole::write(job, shell, &list.items, has_new_results)
}
