//! Reads the facts that are embedded from overlays/. Each file is parsed when a run first needs it.

use serde::de::DeserializeOwned;

/// The files are part of the program, and every overlay's tests load them, so a bad one never ships.
pub fn load<T: DeserializeOwned>(text: &str) -> T {
    let value = crate::yaml::read(text).expect("embedded data is YAML");
    serde_json::from_value(value).expect("embedded data has the declared shape")
}
