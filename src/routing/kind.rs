//! The kinds of finding about a host that moves. Scripts depend on these names; docs/findings/routes.md explains each.

use serde::{Serialize, Serializer};

use crate::model::{Code, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RouteKind {
    pub name: &'static str,
    pub code: Code,
}

impl Serialize for RouteKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

macro_rules! kinds {
    ($($constant:ident = $name:literal, $code:ident;)*) => {
        $(pub const $constant: RouteKind = RouteKind { name: $name, code: code::$code };)*
        #[cfg(test)]
        const ALL: &[RouteKind] = &[$($constant),*];
    };
}

kinds! {
    BLOCKED = "blocked", ROUTE_BLOCKED;
    OPENED = "opened", ROUTE_BLOCKED;
    NO_HTTPS = "no-https", ROUTE_TLS_DIFFERS;
    CERTIFICATE = "certificate", ROUTE_TLS_DIFFERS;
    TLS_IN_FRONT = "tls-in-front", ROUTE_TLS_DIFFERS;
    BACKEND_TLS = "backend-tls", ROUTE_TLS_DIFFERS;
    WILDCARD_DEPTH = "wildcard-depth", ROUTE_HOST_DIFFERS;
    OTHER_HOST = "other-host", ROUTE_HOST_DIFFERS;
    CLOSING_DOT = "closing-dot", ROUTE_HOST_DIFFERS;
    REDIRECT_STATUS = "redirect-status", ROUTE_REDIRECT_DIFFERS;
    CLOSING_SLASH = "closing-slash", ROUTE_REDIRECT_DIFFERS;
    QUERY = "query", ROUTE_REDIRECT_DIFFERS;
    REDIRECT_HEADERS = "redirect-headers", ROUTE_REDIRECT_DIFFERS;
    FORWARDED_SCHEME = "forwarded-scheme", ROUTE_REDIRECT_DIFFERS;
    LETTER_CASE = "letter-case", ROUTE_PATH_DIFFERS;
    OPEN_END = "open-end", ROUTE_PATH_DIFFERS;
    REGEX_DOT = "regex-dot", ROUTE_PATH_DIFFERS;
    RANK = "rank", ROUTE_PATH_DIFFERS;
    PATH_SPELLING = "path-spelling", ROUTE_PATH_DIFFERS;
    ENCODED_SLASH = "encoded-slash", ROUTE_PATH_DIFFERS;
    NOW_SERVED = "now-served", ROUTE_PATH_DIFFERS;
    EMPTY_REWRITE = "empty-rewrite", ROUTE_PATH_DIFFERS;
    IDLE_REWRITE = "idle-rewrite", ROUTE_PATH_DIFFERS;
    UNLISTED_PATH = "unlisted-path", ROUTE_PATH_DIFFERS;
    PATH_READING = "path-reading", ROUTE_PATH_DIFFERS;
    AGE = "age", ROUTE_PATH_DIFFERS;
    CANARY = "canary", ROUTE_PATH_DIFFERS;
    OTHER_ANSWER = "other-answer", ROUTE_PATH_DIFFERS;
    CLIENT_ADDRESS = "client-address", ROUTE_POLICY_DIFFERS;
    LOGIN = "login", ROUTE_POLICY_DIFFERS;
    PASSWORDS = "passwords", ROUTE_POLICY_DIFFERS;
    LIMIT = "limit", ROUTE_POLICY_DIFFERS;
    BODY_LIMIT = "body-limit", ROUTE_POLICY_DIFFERS;
    CORS = "cors", ROUTE_POLICY_DIFFERS;
    CANARY_SHARE = "canary-share", ROUTE_POLICY_DIFFERS;
    CLIENT_CERTIFICATE = "client-certificate", ROUTE_POLICY_DIFFERS;
    REFUSAL_STATUS = "refusal-status", ROUTE_POLICY_DIFFERS;
    GUARD_ORDER = "guard-order", ROUTE_POLICY_DIFFERS;
    HEADERS = "headers", ROUTE_POLICY_DIFFERS;
    TIMEOUT = "timeout", ROUTE_POLICY_DIFFERS;
    AFFINITY = "affinity", ROUTE_POLICY_DIFFERS;
    IMPLEMENTATION = "implementation", ROUTE_IMPLEMENTATION;
    NOT_CARRIED = "not-carried", ROUTE_POLICY_DIFFERS;
    DROPPED = "dropped", ROUTE_POLICY_DIFFERS;
    NO_EFFECT = "no-effect", ROUTE_POLICY_DIFFERS;
    BALANCER = "balancer", ROUTE_POLICY_DIFFERS;
    SETTINGS_UNSEEN = "settings-unseen", ROUTE_SETTINGS_UNSEEN;
    IGNORED_INGRESS = "ignored-ingress", ROUTE_POLICY_DIFFERS;
    IGNORED_ANNOTATION = "ignored-annotation", ROUTE_OTHER_ANNOTATIONS;
    READY = "ready", ROUTE_READY;
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_each_kind() {
        for kind in super::ALL {
            assert!(
                include_str!("../../docs/findings/routes.md").contains(&format!("| `{}` |", kind.name)),
                "{}",
                kind.name
            );
        }
    }
}
