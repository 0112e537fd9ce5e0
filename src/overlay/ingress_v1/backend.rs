//! One backend, in any mix of the beta and v1 forms, to the v1 form.

use serde_json::Value;

use crate::engine::Draft;
use crate::k8s::view::BackendPort;
use crate::model::{Fields, Finding, Path, code, is_placeholder};

pub fn convert(draft: &mut Draft, backend: &Path) -> Result<(), Finding> {
    let port = backend.at("service.port");
    normalise_port(draft, &port)?;
    adopt(draft, backend.at("serviceName"), backend.at("service.name"))?;

    let old_port = backend.at("servicePort");
    if is_unset(old_port.get(&draft.value)) {
        draft.remove(old_port);
        return Ok(());
    }
    let (key, value) = classify(draft, &old_port)?;
    if value != *old_port.get(&draft.value) {
        draft.set(&old_port, value)?;
    }
    adopt(draft, old_port, port.at(key))
}

/// The server takes `""` and 0 for absent.
pub fn is_unset(value: &Value) -> bool {
    value.is_null() || value == "" || value == 0
}

/// Moves a beta field to its v1 place, which a half migration may have filled already.
fn adopt(draft: &mut Draft, old: Path, new: Path) -> Result<(), Finding> {
    let old_value = old.get(&draft.value);
    let new_value = new.get(&draft.value);
    if is_unset(old_value) || old_value == new_value {
        draft.remove(old);
        Ok(())
    } else if is_unset(new_value) {
        draft.relocate(old, new)
    } else {
        let message = format!("{old} is {old_value} but {new} is {new_value}, and v1 has room for only one");
        Err(draft
            .finding(code::INGRESS_INVALID, old, message)
            .help("remove the wrong one"))
    }
}

/// Whether a port is a `number` or a `name`. A name needs a letter, so a quoted number is a number.
fn classify(draft: &Draft, port: &Path) -> Result<(&'static str, Value), Finding> {
    let value = port.get(&draft.value);
    match value.text().parse::<u32>() {
        Ok(number) => Ok(("number", number.into())),
        _ if value.is_i64() => Ok(("number", value.clone())),
        _ if is_placeholder(value.text()) => {
            let message =
                format!("{port} is the placeholder {value}, and v1 needs to know if it is a number or a name");
            Err(draft
                .finding(code::INGRESS_INVALID, port, message)
                .help("write it as `service.port.number` or `.name`"))
        }
        _ if value.is_string() => Ok(("name", value.clone())),
        _ => {
            let message = format!("{port} must be a port's number or name");
            Err(draft
                .finding(code::WRONG_TYPE, port, message)
                .help("write one, as in `80` or `http`"))
        }
    }
}

/// Mends `port: 80`, `number: "80"`, `name: 80` and `number: http`.
fn normalise_port(draft: &mut Draft, port: &Path) -> Result<(), Finding> {
    let given = BackendPort::new(port.get(&draft.value));
    if given.is_null() {
        return Ok(());
    }
    let stated = match (is_unset(given.number().value()), is_unset(given.name().value())) {
        _ if !given.value().is_object() => port.clone(),
        (false, true) => port.at("number"),
        (true, false) => port.at("name"),
        _ => return Ok(()),
    };
    if stated != *port && is_placeholder(stated.get(&draft.value).text()) {
        return Ok(());
    }
    let (key, value) = classify(draft, &stated)?;
    draft.set(&stated, value)?;
    if stated == port.at(key) {
        Ok(())
    } else {
        draft.relocate(stated, port.at(key))
    }
}
