//! Repairs the Kubernetes manifests that bring traffic into a cluster, changing only the lines that must change.
//!
//! [`run`] turns text and settings into text and a report. It opens no file and no connection, and starts no
//! program.
//!
//! ```
//! use lbfix::{Input, Origin, Settings};
//!
//! let ingress = "apiVersion: extensions/v1beta1
//! kind: Ingress
//! metadata: {name: web}
//! spec:
//!   backend: {serviceName: web, servicePort: 80}
//! ";
//! let input = Input::new("web.yaml", Ok(ingress.into()), Origin::Named);
//! let outcome = lbfix::run(vec![input], &Settings::default(), &|path| std::fs::read(path));
//!
//! assert_eq!(outcome.exit_code(), 0);
//! let output = String::from_utf8(outcome.manifests().to_vec()).unwrap();
//! assert!(output.contains("defaultBackend: {service: {name: web, port: {number: 80}}}"));
//! ```

#![warn(missing_docs)]

mod config;
mod controllers;
mod data;
mod deployers;
mod engine;
#[cfg(fuzzing)]
pub mod fuzz;
mod input;
mod k8s;
mod manual;
mod model;
mod outcome;
mod output;
mod outside;
mod overlay;
mod patch;
mod pipeline;
mod report;
mod routing;
mod schema;
mod secrets;
mod sources;
mod traffic;
mod wording;
mod yaml;

pub use config::{Settings, json_schema};
pub use input::{INPUT_LIMIT, Input, Origin, is_manifest};
pub use manual::{explain, list};
pub use outcome::Outcome;
pub use outside::{Files, Renderer};
pub use pipeline::{run, run_with};
pub use report::{Format, View};
pub use traffic::live::{Probe, ProbeAnswer, ProbeScope};
