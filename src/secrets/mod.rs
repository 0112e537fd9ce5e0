//! Where secret values stand, so that no report shows them.

pub mod credentials;
pub mod fields;
