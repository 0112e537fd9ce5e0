//! A host's other names: `server-alias` and `from-to-www-redirect`.

use super::claims::{Claims, comma_list};
use crate::k8s::names;
use crate::overlay::gateway_api::plan::Behaviour;

/// Each alias repeats all the host's rules.
const MOST_ALIASES: usize = 64;

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    behaviour.redirects_www = claims.flag("from-to-www-redirect") == Some(true);
    let aliases: Vec<&str> = comma_list(claims.take("server-alias").unwrap_or_default()).collect();
    if aliases.len() > MOST_ALIASES {
        return claims.cannot(
            "server-alias",
            format!("it has more than {MOST_ALIASES} aliases"),
            "give them rules of their own",
        );
    }
    for alias in aliases {
        if alias.contains("${") {
            behaviour.aliases.push(alias.to_owned());
        } else if names::is_host(&alias.to_lowercase()) {
            behaviour.aliases.push(alias.to_lowercase());
        } else {
            claims.cannot(
                "server-alias",
                format!("its alias {alias} is no plain host name"),
                "list the names",
            );
        }
    }
}
