//! The findings which say that something is not in the input. With several renders, that is so only if it is in none.

use crate::model::{Code, Finding, code};

const OF_THE_WHOLE_INPUT: [Code; 6] = [
    code::TARGET_UNMATCHED,
    code::RBAC_NO_CONTROLLER,
    code::GCE_CONF_INCOMPLETE,
    code::GCE_NODES,
    code::AZURE_LEFT_OUT,
    code::YTT_FAILED,
];

/// What must recur in every render. Where a ytt overlay first fails depends on the render.
pub fn absence(finding: &Finding) -> Option<(&'static str, &str)> {
    let message = if finding.code == code::YTT_FAILED {
        ""
    } else {
        &finding.message
    };
    (finding.object.is_none() && OF_THE_WHOLE_INPUT.contains(&finding.code)).then_some((finding.code.name, message))
}
