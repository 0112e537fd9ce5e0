//! lbfix's output, judged by real API servers on loopback. `scripts/test-real` installs them and runs these.

mod access;
mod dry_run;
mod gateway;
mod generate;
mod legacy_chart;
mod oracle;
mod sandbox;
mod schema;
mod strategic;
#[path = "../support/mod.rs"]
mod support;
