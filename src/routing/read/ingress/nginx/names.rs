//! A host's other names: `server-alias` and `from-to-www-redirect`.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::comma_list;
use crate::k8s::names;

const ALIAS: &str = "server-alias";
const WWW: &str = "from-to-www-redirect";
/// Each alias repeats all the host's rules.
const MOST_ALIASES: usize = 64;

pub fn read(reader: &mut AnnotationReader) {
    if reader.flag(WWW) == Some(true) {
        reader.behaviour.redirects_www = Some(reader.origin(WWW));
    }
    let aliases: Vec<&str> = comma_list(reader.take(ALIAS).unwrap_or_default()).collect();
    if aliases.len() > MOST_ALIASES {
        return reader.unread(
            ALIAS,
            format!("it has more than {MOST_ALIASES} aliases"),
            "give them rules of their own",
        );
    }
    for alias in aliases {
        if alias.contains("${") {
            reader.behaviour.aliases.push(alias.to_owned());
        } else if names::is_host(&alias.to_lowercase()) {
            reader.behaviour.aliases.push(alias.to_lowercase());
        } else {
            reader.unread(
                ALIAS,
                format!("its alias {alias} is no plain host name"),
                "list the names",
            );
        }
    }
}
