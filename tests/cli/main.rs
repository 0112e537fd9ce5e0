//! The command as users meet it: every test runs the built binary.
#![cfg(unix)]

mod baseline;
mod clusters;
mod config;
mod diff;
mod docs;
mod found_config;
mod gce_conf;
mod harness;
mod help;
mod kustomizations;
mod limits;
mod long_reports;
mod lookups;
mod render;
mod report_file;
mod reports;
mod saved_files;
mod secrets;
mod skip_comments;
mod streams;
mod threads;
mod walk;
mod write;
