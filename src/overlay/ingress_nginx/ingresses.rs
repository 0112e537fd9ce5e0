//! Reports what the new release treats differently in the Ingresses that it serves. None of it is changed:
//! these are security settings and routing rules, and only their owner can weigh them.

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::controllers::nginx::{self, NGINX_PREFIX, facts};
use crate::engine::{Context, Lookup, Stream};
use crate::k8s::names::fits_any;
use crate::k8s::view::{ConfigMap, Ingress};
use crate::k8s::workload::flags::parse_bool;
use crate::k8s::{ingress, kinds};
use crate::model::{Code, Fields, Finding, Object, Problem, Severity, code};

struct IngressReview<'a> {
    stream: &'a Stream,
    upgrade: &'a Upgrade,
    /// What the controller's annotations start with, up to the slash.
    prefix: &'a str,
    /// The data of the controller's ConfigMap, as far as the input shows it.
    settings: &'a Value,
    /// The controller names a ConfigMap that the input lacks.
    has_unseen_settings: bool,
}

/// One that is meant for this controller.
struct Annotation<'a> {
    key: &'a str,
    /// What follows the prefix.
    name: &'a str,
    value: &'a str,
}

pub fn review(cx: &mut Context, upgrade: &Upgrade) {
    let stream = &*cx.stream;
    let controller = &upgrade.controller;
    let lookup = controller.config_map(stream);
    let names_config = lookup.is_some();
    let config = lookup.and_then(Lookup::found);
    let review = IngressReview {
        stream,
        upgrade,
        prefix: controller.flags.value("annotations-prefix").unwrap_or(NGINX_PREFIX),
        settings: config
            .as_ref()
            .map_or(&Value::Null, |config| ConfigMap::of(config).data().value()),
        has_unseen_settings: names_config && config.is_none(),
    };
    let mut served = stream.of_kinds(&[kinds::INGRESS]);
    served.retain(|ingress| nginx::may_serve(stream, controller, ingress));
    let mut findings = review.defaults(&served);
    for ingress in &served {
        for Annotation { key, name, value } in review.annotations(ingress) {
            if let Some((code, problem)) = review.annotation(ingress, name, value) {
                let field = Ingress::of(ingress).annotations().path().key(key);
                findings.push(problem.at(field).into_finding(code, ingress));
            }
        }
        findings.extend(review.paths(ingress));
    }
    findings.into_iter().for_each(|finding| cx.report(finding));
}

impl IngressReview<'_> {
    /// What concerns all its Ingresses, or those that the input lacks.
    fn defaults(&self, served: &[Object]) -> Vec<Finding> {
        let upgrade = self.upgrade;
        let since = &facts().since;
        let mut findings = Vec::new();
        let finding = |message: &str, help: &str| {
            upgrade
                .finding(code::NGINX_BEHAVIOUR, upgrade.container().image(), message)
                .help(help)
        };
        if upgrade.crosses(since.distrusts_forwarded_headers) && self.settings["use-forwarded-headers"].is_null() {
            let message = "X-Forwarded-* headers are no longer trusted by default, \
                           so behind a proxy the client's address and scheme change";
            let help =
                "if a balancer in front sets them, put `use-forwarded-headers: \"true\"` in the controller's ConfigMap";
            findings.push(finding(message, help));
        }
        if served.is_empty() && (upgrade.crosses(since.snippets_off) || upgrade.crosses(since.strict_defaults)) {
            let message = "no Ingress of its class is in the input, \
                           so none was checked for snippets, paths and annotations that it now refuses";
            let help = "add the output of `kubectl get ingress -A -o yaml` to the input";
            findings.push(finding(message, help).with_severity(Severity::Note));
        }
        if upgrade.crosses(since.strict_defaults) && served.iter().any(|one| self.annotations(one).next().is_some()) {
            let message = "it now validates the values of annotations, which lbfix does not check";
            let help = "after the upgrade, search its log for annotations that it calls invalid";
            findings.push(finding(message, help).with_severity(Severity::Note));
        }
        findings
    }

    fn annotations<'i>(&self, ingress: &'i Object) -> impl Iterator<Item = Annotation<'i>> {
        Ingress::of(ingress).annotations().entries().filter_map(|(key, value)| {
            let name = key.strip_prefix(self.prefix)?.strip_prefix('/')?;
            Some(Annotation {
                key,
                name,
                value: value.text(),
            })
        })
    }

    fn annotation(&self, ingress: &Object, name: &str, value: &str) -> Option<(Code, Problem)> {
        if fits_any(&facts().snippets, name) {
            return Some((code::NGINX_SNIPPET, self.snippet(name)?));
        }
        let problem = match name {
            "rewrite-target" => self.rewrite(ingress, value),
            _ if fits_any(&facts().references, name) => self.reference(ingress, name, value),
            _ => self.removed(name),
        };
        Some((code::NGINX_ANNOTATION, problem?))
    }

    fn removed(&self, name: &str) -> Option<Problem> {
        let to = self.upgrade.to;
        let removed = facts()
            .removed_annotations
            .iter()
            .find(|gone| gone.since <= to && fits_any(&gone.names, name))?;
        let help = removed
            .instead
            .as_deref()
            .unwrap_or("it has no direct successor; remove it");
        Some(Problem::new(format!("ingress-nginx {to} ignores the {name} annotation")).help(help))
    }

    fn rewrite(&self, ingress: &Object, target: &str) -> Option<Problem> {
        // A path is not rewritten to itself.
        let is_target = |path: &str| path == target || (path.is_empty() && target == "/");
        let is_idle = Ingress::of(ingress)
            .paths()
            .all(|entry| is_target(entry.url_path().text()));
        if !self.upgrade.crosses(facts().since.capture_groups) || target.contains('$') || is_idle {
            return None;
        }
        let message = format!(
            "rewrite-target now sends every request to exactly {target}; the rest of the path is no longer appended"
        );
        let stem = target.trim_end_matches('/');
        Some(Problem::new(message).help(format!(
            "end each path with `(/|$)(.*)` and write the target as `{stem}/$2`"
        )))
    }

    fn reference(&self, ingress: &Object, name: &str, value: &str) -> Option<Problem> {
        let to = self.upgrade.to;
        let (namespace, _) = value.split_once('/')?;
        let is_refused = to >= facts().since.strict_defaults && !self.is_on("allow-cross-namespace-resources");
        let message = format!("{name} refers to {value} in another namespace, which {to} refuses by default");
        let help = "copy it into the Ingress's namespace, \
                    or put `allow-cross-namespace-resources: \"true\"` in the controller's ConfigMap";
        (is_refused && ingress::is_outside(self.stream, ingress, namespace)).then(|| Problem::new(message).help(help))
    }

    fn is_on(&self, setting: &str) -> bool {
        parse_bool(self.settings[setting].text()) == Some(true)
    }

    fn snippet(&self, name: &str) -> Option<Problem> {
        let to = self.upgrade.to;
        let since = &facts().since;
        let is_allowed = to < since.snippets_off || self.is_on("allow-snippet-annotations");
        let is_too_risky = to >= since.strict_defaults && self.settings["annotations-risk-level"] != "Critical";
        let fate = if is_too_risky {
            "drops the whole Ingress"
        } else {
            "refuses it or strips the snippet"
        };
        let unless = if self.has_unseen_settings {
            ", unless its ConfigMap, which is not in the input, allows it"
        } else {
            ""
        };
        let risk = if to >= since.strict_defaults {
            " and `annotations-risk-level: Critical`"
        } else {
            ""
        };
        let help = format!(
            "replace it with plain annotations; or, if you trust all who can write Ingresses, \
             put `allow-snippet-annotations: \"true\"`{risk} in the controller's ConfigMap"
        );
        let message = format!("for its {name} annotation, ingress-nginx {to} {fate}{unless}");
        (!is_allowed || is_too_risky).then(|| Problem::new(message).help(help))
    }

    fn paths(&self, ingress: &Object) -> Vec<Finding> {
        let refused = |entry| nginx::refused_path(self.upgrade.to, self.settings, entry);
        let problems = Ingress::of(ingress).paths().filter_map(refused);
        problems
            .map(|problem| problem.into_finding(code::NGINX_PATH, ingress))
            .collect()
    }
}
