//! The finding codes. Scripts depend on these names, so none is ever renamed. docs/findings/ explains each.

use super::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    /// The usual severity; a finding may state another.
    pub severity: Severity,
}

macro_rules! codes {
    ($($constant:ident = $name:literal, $severity:ident;)*) => {
        $(pub const $constant: Code = Code { name: $name, severity: Severity::$severity };)*
        pub const ALL: &[Code] = &[$($constant),*];
    };
}

codes! {
    BAD_CONFIG = "bad-config", Error;
    BAD_ENCODING = "bad-encoding", Error;
    BAD_YAML = "bad-yaml", Error;
    IO_ERROR = "io-error", Error;
    LIMIT_EXCEEDED = "limit-exceeded", Error;
    UNRENDERED_TEMPLATE = "unrendered-template", Error;
    UNWRITABLE = "unwritable", Error;
    AMBIGUOUS_REFERENCE = "ambiguous-reference", Warning;
    DEPLOYER_CYCLE = "deployer-cycle", Note;
    DEPLOYER_NOT_FOLLOWED = "deployer-not-followed", Note;
    DEPLOYER_PATH_MISSING = "deployer-path-missing", Warning;
    DOCUMENT_REPRINTED = "document-reprinted", Warning;
    DUPLICATE_KEY = "duplicate-key", Warning;
    FILES_LEFT_ALONE = "files-left-alone", Note;
    HELM_BEHAVIOUR = "helm-behaviour", Warning;
    HELM_FAILED = "helm-failed", Error;
    HELM_FIX_LEFT = "helm-fix-left", Warning;
    HELM_NOT_RENDERED = "helm-not-rendered", Warning;
    HELM_PULL_OUTPUT = "helm-pull-output", Note;
    HELM_TEMPLATE_OUTDATED = "helm-template-outdated", Warning;
    INVALID_RESULT = "invalid-result", Error;
    KUSTOMIZE_FIX_LEFT = "kustomize-fix-left", Warning;
    KUSTOMIZE_NOT_FOLLOWED = "kustomize-not-followed", Note;
    KUSTOMIZE_PATCH_OUTDATED = "kustomize-patch-outdated", Warning;
    KUSTOMIZE_UNPROVEN = "kustomize-unproven", Warning;
    NO_MANIFESTS = "no-manifests", Warning;
    OBJECT_PROTECTED = "object-protected", Warning;
    OVERLAY_NOT_RUN = "overlay-not-run", Note;
    RELEASE_NOT_RENDERED = "release-not-rendered", Note;
    RELEASE_VALUES_UNREAD = "release-values-unread", Note;
    REPORT_NOT_WRITTEN = "report-not-written", Warning;
    TARGET_UNMATCHED = "target-unmatched", Error;
    TYPOGRAPHIC_QUOTES = "typographic-quotes", Warning;
    MISSPELT_KIND = "misspelt-kind", Warning;
    UNSEPARATED_DOCUMENTS = "unseparated-documents", Warning;
    UNKNOWN_FIELD = "unknown-field", Warning;
    UNKNOWN_SKIP = "unknown-skip", Warning;
    WRONG_TYPE = "wrong-type", Error;
    ISTIO_OVERLAY_DIFFERS = "istio-overlay-differs", Warning;
    ISTIO_OVERLAY_FAILED = "istio-overlay-failed", Error;
    ISTIO_OVERLAY_REPEATS = "istio-overlay-repeats", Warning;
    ISTIO_OVERLAY_SKIPPED = "istio-overlay-skipped", Warning;
    ISTIO_OVERLAY_UNMATCHED = "istio-overlay-unmatched", Warning;
    API_BEHAVIOUR = "api-behaviour", Warning;
    API_NEEDS_DECISION = "api-needs-decision", Error;
    API_REMOVED = "api-removed", Error;
    API_TOO_NEW = "api-too-new", Warning;
    API_UNKNOWN = "api-unknown", Warning;
    INGRESS_BEHAVIOUR = "ingress-behaviour", Warning;
    INGRESS_CLASS_CONFLICT = "ingress-class-conflict", Error;
    INGRESS_INVALID = "ingress-invalid", Error;
    NGINX_ADVISORY = "nginx-advisory", Warning;
    NGINX_ANNOTATION = "nginx-annotation", Warning;
    NGINX_BEHAVIOUR = "nginx-behaviour", Warning;
    NGINX_CANNOT_RUN = "nginx-cannot-run", Warning;
    NGINX_CANNOT_UPGRADE = "nginx-cannot-upgrade", Error;
    NGINX_CVE_2025_1974 = "nginx-cve-2025-1974", Warning;
    NGINX_IMAGE = "nginx-image", Warning;
    NGINX_PATH = "nginx-path", Warning;
    NGINX_RETIRED = "nginx-retired", Note;
    NGINX_SNIPPET = "nginx-snippet", Warning;
    NGINX_UNTESTED = "nginx-untested", Note;
    GCE_CONF_INCOMPLETE = "gce-conf-incomplete", Warning;
    GCE_DEFAULT_BACKEND = "gce-default-backend", Note;
    GCE_DEFAULT_CLASS = "gce-default-class", Warning;
    GCE_NODES = "gce-nodes", Warning;
    AZURE_LEFT_OUT = "azure-left-out", Note;
    AZURE_MIXED_CLUSTER = "azure-mixed-cluster", Warning;
    AZURE_ROLLOUT = "azure-rollout", Note;
    AZURE_SECURITY_GROUP = "azure-security-group", Warning;
    DAEMONSET_AUTOSCALER = "daemonset-autoscaler", Note;
    DAEMONSET_BUDGET = "daemonset-budget", Warning;
    DAEMONSET_CLAIM = "daemonset-claim", Warning;
    DAEMONSET_LEFTOVER = "daemonset-leftover", Note;
    DAEMONSET_NOT_CONVERTED = "daemonset-not-converted", Warning;
    DAEMONSET_PLACEMENT = "daemonset-placement", Warning;
    DAEMONSET_REFERENCE = "daemonset-reference", Warning;
    DAEMONSET_STRATEGY = "daemonset-strategy", Warning;
    CANARY_DELETED = "canary-deleted", Warning;
    CANARY_INVALID = "canary-invalid", Error;
    CANARY_SPLIT = "canary-split", Note;
    YTT_FAILED = "ytt-failed", Error;
    YTT_NO_OVERLAY = "ytt-no-overlay", Warning;
    YTT_NOT_ADDED = "ytt-not-added", Warning;
    PATCH_FAILED = "patch-failed", Error;
    PATCH_REPEATS = "patch-repeats", Warning;
    PATCH_REPLACES_LIST = "patch-replaces-list", Warning;
    INGRESS_CLASS_ADDED = "ingress-class-added", Note;
    INGRESS_CLASS_KEPT = "ingress-class-kept", Note;
    ROUTE_BLOCKED = "route-blocked", Warning;
    ROUTE_CERTIFICATE = "route-certificate", Warning;
    ROUTE_CUT_OVER = "route-cut-over", Note;
    ROUTE_DEFAULTS = "route-defaults", Note;
    ROUTE_GATEWAY = "route-gateway", Warning;
    ROUTE_HOST_DIFFERS = "route-host-differs", Warning;
    ROUTE_IMPLEMENTATION = "route-implementation", Note;
    ROUTE_INGRESS_KEPT = "route-ingress-kept", Warning;
    ROUTE_INVENTORY = "route-inventory", Note;
    ROUTE_OTHER_ANNOTATIONS = "route-other-annotations", Note;
    ROUTE_PATH_DIFFERS = "route-path-differs", Warning;
    ROUTE_POLICY_DIFFERS = "route-policy-differs", Warning;
    ROUTE_READY = "route-ready", Note;
    ROUTE_REDIRECT_DIFFERS = "route-redirect-differs", Warning;
    ROUTE_SETTINGS_UNSEEN = "route-settings-unseen", Warning;
    ROUTE_TLS_DIFFERS = "route-tls-differs", Warning;
    RBAC_CANNOT_ADD = "rbac-cannot-add", Warning;
    RBAC_NO_BINDING = "rbac-no-binding", Warning;
    RBAC_NO_CONTROLLER = "rbac-no-controller", Warning;
    RBAC_SECRETS_WITHHELD = "rbac-secrets-withheld", Warning;
    RBAC_UNKNOWN_NEEDS = "rbac-unknown-needs", Warning;
    RBAC_UNKNOWN_ROLE = "rbac-unknown-role", Warning;
    TRAFFIC_ACCOUNT = "traffic-account", Warning;
    TRAFFIC_ALB = "traffic-alb", Warning;
    TRAFFIC_API_VERSION = "traffic-api-version", Warning;
    TRAFFIC_BACKEND_PORT = "traffic-backend-port", Warning;
    TRAFFIC_BACKEND_SERVICE = "traffic-backend-service", Warning;
    TRAFFIC_CLASS = "traffic-class", Warning;
    TRAFFIC_CONTROLLER_OUTDATED = "traffic-controller-outdated", Warning;
    TRAFFIC_DUPLICATE_PATH = "traffic-duplicate-path", Warning;
    TRAFFIC_ENDPOINTS = "traffic-endpoints", Warning;
    TRAFFIC_EXTERNAL_IPS = "traffic-external-ips", Note;
    TRAFFIC_GCE = "traffic-gce", Warning;
    TRAFFIC_HEALTH_CHECK = "traffic-health-check", Note;
    TRAFFIC_ISTIO_GATEWAY = "traffic-istio-gateway", Warning;
    TRAFFIC_ISTIO_SUBSET = "traffic-istio-subset", Warning;
    TRAFFIC_LISTENER = "traffic-listener", Warning;
    TRAFFIC_LOCAL_POLICY = "traffic-local-policy", Warning;
    TRAFFIC_METALLB = "traffic-metallb", Warning;
    TRAFFIC_NETWORK_POLICY = "traffic-network-policy", Warning;
    TRAFFIC_NODE_ROLE = "traffic-node-role", Warning;
    TRAFFIC_OTHER_NGINX = "traffic-other-nginx", Warning;
    TRAFFIC_PROXY_PROTOCOL = "traffic-proxy-protocol", Warning;
    TRAFFIC_REDIRECT_LOOP = "traffic-redirect-loop", Warning;
    TRAFFIC_REFERENCE_GRANT = "traffic-reference-grant", Warning;
    TRAFFIC_REMOVED_SETTING = "traffic-removed-setting", Warning;
    TRAFFIC_REWRITE = "traffic-rewrite", Warning;
    TRAFFIC_ROLE_RESOURCE = "traffic-role-resource", Warning;
    TRAFFIC_ROUTE_PARENT = "traffic-route-parent", Warning;
    TRAFFIC_RULE = "traffic-rule", Warning;
    TRAFFIC_SELECTOR = "traffic-selector", Warning;
    TRAFFIC_TARGET_PORT = "traffic-target-port", Warning;
    TRAFFIC_TLS_SECRET = "traffic-tls-secret", Warning;
}

/// A controller that cannot run, or a needed fix that is not made. As warnings they fail a check, as a change does.
pub const UNFIXED: &[Code] = &[
    HELM_FIX_LEFT,
    HELM_TEMPLATE_OUTDATED,
    KUSTOMIZE_FIX_LEFT,
    KUSTOMIZE_PATCH_OUTDATED,
    NGINX_CANNOT_RUN,
    RBAC_SECRETS_WITHHELD,
    TRAFFIC_CONTROLLER_OUTDATED,
];

/// These say what lbfix could not see. A listing of the hosts has no others.
pub const OF_SIGHT: &[Code] = &[
    DEPLOYER_CYCLE,
    DEPLOYER_NOT_FOLLOWED,
    DEPLOYER_PATH_MISSING,
    KUSTOMIZE_NOT_FOLLOWED,
    RELEASE_NOT_RENDERED,
    RELEASE_VALUES_UNREAD,
];

/// These sum a run up, so a report ends with them.
pub const CLOSING: &[Code] = &[ROUTE_DEFAULTS, ROUTE_INVENTORY, ROUTE_CUT_OVER];

/// Of a finding that only gives a step of a trace its file and line. No report shows it.
pub const STEP: Code = Code {
    name: "step",
    severity: Severity::Note,
};
