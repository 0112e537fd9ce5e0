//! The HTML report in a browser.

use std::process::Command;

use crate::support::{self, command};

#[test]
#[ignore = "needs Chromium"]
fn the_page_loads_nothing_and_can_be_read_and_used() {
    let mut script = Command::new(support::repository().join("scripts/page-test"));
    command::run(script.arg(env!("CARGO_BIN_EXE_lbfix")), "").output();
}
