//! The keys of the controller's ConfigMap that no feature reads. They hold for all its hosts.

use super::leftovers::no_equivalent;
use crate::controllers::nginx::annotations::{self, KeyPurpose, is_off};
use crate::controllers::nginx::settings::NginxSettings;
use crate::deployers::stand_in;
use crate::model::Problem;
use crate::routing::caveat::Caveats;
use crate::routing::kind;
use crate::wording::listed_up_to;

/// Those that a feature reads, and `app-root`, which has no effect there.
const READ: [&str; 14] = [
    "add-headers",
    "app-root",
    "denylist-source-range",
    "force-ssl-redirect",
    "global-auth-url",
    "hide-headers",
    "http-redirect-code",
    "no-auth-locations",
    "no-tls-redirect-locations",
    "preserve-trailing-slash",
    "proxy-body-size",
    "proxy-set-headers",
    "ssl-redirect",
    "whitelist-source-range",
];

/// What `drop` calls the values of a controller that cannot be read.
const UNREAD_VALUES: &str = "unread-values";

pub fn caveats(settings: &NginxSettings) -> Caveats {
    let mut caveats = Caveats::default();
    if let Some((object, problem)) = &settings.unseen {
        let message = format!(
            "{}, so an allowlist or a login that it has for every host would be lost unnoticed",
            problem.message
        );
        let problem = Problem {
            message,
            ..problem.clone()
        };
        // The repository shows that there is more, so this is no matter of paths that were not given.
        match stand_in::is_resolved(object) {
            true => caveats.unread(UNREAD_VALUES, object, problem),
            false => caveats.note(kind::SETTINGS_UNSEEN, object, problem),
        }
    }
    if let Some((rival, key)) = &settings.rival {
        let message = format!(
            "the input does not show whether this holds its controller's settings, and it differs from another in {key}"
        );
        let help =
            "add the controller's workload and IngressClass to the input, or leave the other controllers out of it";
        caveats.doubt(
            "unclear settings",
            rival,
            Problem::new(message).at("metadata.name").help(help),
        );
    }
    let Some((holder, data)) = &settings.holder else {
        return caveats;
    };

    let facts = annotations::facts();
    let (mut front_end, mut tuning) = (Vec::new(), Vec::new());
    for (key, value) in &settings.values {
        let purpose = facts.settings.of(key);
        let is_idle = is_off(value) && purpose != KeyPurpose::Tunes;
        if is_idle || READ.contains(&key.as_str()) || facts.head_of(key).is_some() {
            continue;
        }
        let at_key = |message: String| Problem::new(message).at(data.key(key));
        match purpose {
            _ if facts.front_end.contains(key) => front_end.push(key),
            KeyPurpose::Guards | KeyPurpose::Routes => caveats.unread(
                key,
                holder,
                at_key(format!("the controller's setting {}", no_equivalent(key, purpose))),
            ),
            KeyPurpose::Tunes | KeyPurpose::Retired => tuning.push(key),
            KeyPurpose::Unknown => {
                let help = facts.settings.near(key).map(|known| format!("did you mean `{known}`?"));
                let problem = at_key(format!(
                    "lbfix does not know the controller's setting {key}, which may guard or route"
                ));
                caveats.unread(key, holder, problem.help(help.unwrap_or_default()));
            }
        }
    }
    let mut lost = |keys: &[&String], consequence: &str, help: &str| {
        let Some(first) = keys.first() else { return };
        let message = format!(
            "nothing is carried for {}, {consequence}",
            listed_up_to(12, keys.iter())
        );
        caveats.note(
            kind::NOT_CARRIED,
            holder,
            Problem::new(message).at(data.key(first)).help(help),
        );
    };
    lost(
        &front_end,
        "so behind a balancer the client's address and scheme are lost, and redirects to HTTPS may loop",
        "set the implementation to trust the balancer before the cut-over",
    );
    lost(
        &tuning,
        "so the implementation's defaults apply",
        "if a value matters, set it there",
    );
    caveats
}
