//! `enable-cors` and `cors-*`, with ingress-nginx's defaults written out.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::{self, comma_list};
use crate::model::is_placeholder;
use crate::routing::{Cors, Effect, kind};

pub const NAME: &str = "enable-cors";
const ORIGINS: &str = "cors-allow-origin";
/// No route takes half as many.
const MOST_READ: usize = 128;

pub fn read(reader: &mut AnnotationReader) {
    if reader.flag(NAME) != Some(true) {
        return;
    }
    let defaults = &annotations::facts().cors;
    // ingress-nginx refuses a `*` for methods and headers, and takes its default.
    let mut list = |name, default: &[String], may_be_any: bool| {
        let given = reader.take(name).filter(|text| may_be_any || !text.contains('*'));
        given.map_or_else(|| default.to_vec(), distinct)
    };
    let methods = list("cors-allow-methods", &defaults.methods, false);
    let headers = list("cors-allow-headers", &defaults.headers, false);
    let exposed = list("cors-expose-headers", &[], true);
    let allows_credentials = reader.flag("cors-allow-credentials").unwrap_or(true);
    let max_age = reader
        .number("cors-max-age")
        .unwrap_or(defaults.max_age)
        .clamp(1, i32::MAX.unsigned_abs());
    let origins = origins(reader);
    if origins.is_empty() {
        return;
    }
    // nginx answers a literal `*`, for which browsers send no credentials. A filter would echo the origin, and let them through.
    let allows_credentials = allows_credentials && origins != ["*"];
    reader.add(
        NAME,
        Effect::Cors(Cors {
            origins,
            methods,
            headers,
            exposed,
            allows_credentials,
            max_age,
        }),
    );
}

fn distinct(text: &str) -> Vec<String> {
    let mut items = Vec::new();
    for item in comma_list(text).take(MOST_READ).map(str::to_owned) {
        if !items.contains(&item) {
            items.push(item);
        }
    }
    items
}

fn origins(reader: &mut AnnotationReader) -> Vec<String> {
    let Some(text) = reader.take(ORIGINS) else {
        return vec!["*".to_owned()];
    };
    let as_written = reader.as_written(ORIGINS).unwrap_or(text);
    let mut origins = distinct(&text.to_lowercase());
    if origins.iter().any(|origin| origin == "*") {
        return vec!["*".to_owned()];
    }
    let is_read = |origin: &String| origin.contains("://") || origin == "null" || is_placeholder(origin);
    let is_valid = annotations::facts().has_format("origins", as_written) || is_placeholder(text);
    if !is_valid && reader.settings.validates_annotations() {
        let message =
            format!("{ORIGINS} fails the validation of ingress-nginx, which from 1.12 on then allows every origin");
        reader.unread(
            NAME,
            message,
            "write the origins on one line, each as a scheme and a host with no path",
        );
        return Vec::new();
    }
    if origins.is_empty() || !origins.iter().all(is_read) {
        let message = format!(
            "ingress-nginx ignores each entry of {ORIGINS} that is empty or has no scheme, and so does the route"
        );
        reader.note(
            kind::NO_EFFECT,
            ORIGINS,
            message,
            "write each origin as in https://shop.example.com",
        );
    }
    origins.retain(is_read);
    origins.sort();
    origins
}
