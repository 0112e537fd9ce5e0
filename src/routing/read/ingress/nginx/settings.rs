//! The keys of the controller's ConfigMap that no feature reads. They hold for all its hosts.

use super::leftovers::no_equivalent;
use super::snippets;
use crate::controllers::nginx::annotations::{self, KeyPurpose, is_off};
use crate::controllers::nginx::settings::NginxSettings;
use crate::deployers::stand_in;
use crate::engine::UNREAD_VALUES;
use crate::model::Problem;
use crate::routing::caveat::Caveats;
use crate::routing::kind;

/// Those that a feature reads, and `app-root`, which has no effect there.
const READ: [&str; 21] = [
    "add-headers",
    "allow-cross-namespace-resources",
    "allow-snippet-annotations",
    "annotations-risk-level",
    "app-root",
    "block-cidrs",
    "block-referers",
    "block-user-agents",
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
    "upstream-hash-by",
    "whitelist-source-range",
];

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
    for (key, value) in settings.values.iter().filter(|(key, value)| is_unread(key, value)) {
        let purpose = purpose(key, value);
        let at_key = |message: String| Problem::new(message).at(data.key(key));
        match purpose {
            _ if facts.front_end.contains(key) => {}
            KeyPurpose::Guards | KeyPurpose::Routes => caveats.unread(
                key,
                holder,
                at_key(format!("the controller's setting {}", no_equivalent(key, purpose))),
            ),
            KeyPurpose::Tunes | KeyPurpose::Retired => {}
            KeyPurpose::Unknown => {
                let help = facts.settings.near(key).map(|known| format!("did you mean `{known}`?"));
                let problem = at_key(format!(
                    "lbfix does not know the controller's setting {key}, which may guard or route"
                ));
                caveats.unread(key, holder, problem.help(help.unwrap_or_default()));
            }
        }
    }
    caveats
}

fn purpose(key: &str, value: &str) -> KeyPurpose {
    if key == "http-snippet" && snippets::only_tunes(value) {
        return KeyPurpose::Tunes;
    }
    annotations::facts().settings.of(key)
}

fn is_unread(key: &str, value: &str) -> bool {
    let facts = annotations::facts();
    let is_idle = is_off(value) && facts.settings.of(key) != KeyPurpose::Tunes;
    !is_idle && !READ.contains(&key) && facts.head_of(key).is_none()
}

/// Whether it only tunes, or says what stands in front of the controller. No table holds such a setting.
pub fn is_left_to_the_gateway(key: &str, value: &str) -> bool {
    let facts = annotations::facts();
    let only_tunes = matches!(purpose(key, value), KeyPurpose::Tunes | KeyPurpose::Retired);
    is_unread(key, value) && (only_tunes || facts.front_end.contains(key))
}
