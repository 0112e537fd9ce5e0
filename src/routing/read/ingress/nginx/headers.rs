//! Headers that are set or hidden: `custom-headers`, and the controller's `add-headers`, `proxy-set-headers` and
//! `hide-headers`.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::comma_list;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::ConfigMap;
use crate::routing::{Effect, HeaderChanges};

pub const CUSTOM: &str = "custom-headers";
pub const OF_CONTROLLER: [&str; 2] = ["add-headers", "proxy-set-headers"];
const ALLOWED: &str = "global-allowed-response-headers";

pub fn read(reader: &mut AnnotationReader) {
    let [response, request] = reader.settings.inline_headers.clone();
    of_controller(reader, OF_CONTROLLER[0], response, Effect::ResponseHeaders);
    of_controller(reader, OF_CONTROLLER[1], request, Effect::RequestHeaders);
    custom(reader);
    let remove: Vec<String> = comma_list(reader.settings.value("hide-headers").unwrap_or_default())
        .map(str::to_owned)
        .collect();
    if !remove.is_empty() {
        reader.add("hide-headers", Effect::ResponseHeaders(HeaderChanges::hiding(remove)));
    }
}

fn of_controller(
    reader: &mut AnnotationReader,
    name: &str,
    inline: Vec<(String, String)>,
    effect: fn(HeaderChanges) -> Effect,
) {
    let named = reader
        .settings
        .value(name)
        .and_then(|reference| from_config_map(reader, name, reference));
    let set = named.unwrap_or(inline);
    if set.iter().any(|(_, value)| value.contains('$')) {
        reader.unread(name, format!("a header of {name} has a variable"), "");
    } else if !set.is_empty() {
        reader.add(name, effect(HeaderChanges::setting(set)));
    }
}

fn custom(reader: &mut AnnotationReader) {
    let Some(reference) = reader.take(CUSTOM) else { return };
    if !reference.contains('/') {
        return reader.closed(
            CUSTOM,
            format!("{CUSTOM} names its ConfigMap without a namespace"),
            "write NAMESPACE/NAME",
        );
    }
    let Some(set) = from_config_map(reader, CUSTOM, reference) else {
        return;
    };
    let allowed = reader.settings.value(ALLOWED);
    let is_known = allowed.is_some() || reader.settings.is_whole();
    let is_allowed = |header: &str| comma_list(allowed.unwrap_or_default()).any(|one| one == header);
    if let Some((header, _)) = set.iter().find(|(header, _)| is_known && !is_allowed(header)) {
        let reason = format!("{header} of {CUSTOM} is not among the controller's {ALLOWED}");
        return reader.closed(CUSTOM, reason, "allow the header there, or remove the annotation");
    }
    reader.add(CUSTOM, Effect::ResponseHeaders(HeaderChanges::setting(set)));
}

fn from_config_map(reader: &mut AnnotationReader, name: &str, reference: &str) -> Option<Vec<(String, String)>> {
    let to = NamespacedName::parse_in(reader.ingress.namespace(), reference);
    let config = reader
        .stream
        .find(reader.ingress, kinds::CONFIG_MAP, &to.namespace, &to.name)
        .found();
    if config.is_none() {
        reader.unread(
            name,
            format!("{name} names the ConfigMap {to}, which is not in the input"),
            "add it to the input",
        );
    }
    config.map(|config| ConfigMap::of(&config).data().pairs().collect())
}
