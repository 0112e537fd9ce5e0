//! What kube-apiserver refuses in a v1 Ingress. Placeholders get the benefit of the doubt.

use std::cell::RefCell;

use serde_json::Value;

use super::backend::is_unset;
use crate::k8s::{ingress, names};
use crate::model::{Draft, Fields, Finding, Path, code, did_you_mean};

type Checked = Result<(), Finding>;

/// Returns the unknown keys that have no value. They say nothing, and charts render them.
pub fn check(draft: &Draft) -> Result<Vec<Path>, Finding> {
    let (check, spec) = (Check { draft, empty_keys: RefCell::default() }, &draft.value["spec"]);
    check.known_keys(&Path::default(), &["apiVersion", "kind", "metadata", "spec", "status"])?;
    check.known_keys(&"spec".into(), &["ingressClassName", "defaultBackend", "tls", "rules"])?;
    let is_routed = !spec["defaultBackend"].is_null() || !spec["rules"].items().is_empty();
    check.require(is_routed, &"spec".into(), "has neither a backend nor rules", "add one of them")?;
    check.class()?;
    for (at, tls) in spec["tls"].items_at("spec.tls") {
        check.known_keys(&at, &["hosts", "secretName"])?;
        let is_secret = |name: &str| name.is_empty() || names::is_dns_subdomain(name);
        check.text(&at.at("secretName"), is_secret, "a Secret's name", SECRET_HELP)?;
        for (at, _) in tls["hosts"].items_at(at.at("hosts")) {
            check.text(&at, names::is_host, "a host name", HOST_HELP)?;
        }
    }
    for (at, rule) in spec["rules"].items_at("spec.rules") {
        check.known_keys(&at, &["host", "http"])?;
        let is_rule_host = |host: &str| host.is_empty() || (names::is_host(host) && !is_address(host));
        check.text(&at.at("host"), is_rule_host, "a host name", HOST_HELP)?;
        check.known_keys(&at.at("http"), &["paths"])?;
        let has_paths = rule["http"].is_null() || !rule["http"]["paths"].items().is_empty();
        check.require(has_paths, &at.at("http"), "has no paths", "add a path, or remove `http`")?;
    }
    ingress::paths(&draft.value).try_for_each(|(at, path)| check.path(&at, path))?;
    ingress::backends(&draft.value).try_for_each(|(at, backend)| check.backend(&at, backend))?;
    Ok(check.empty_keys.take())
}

const SECRET_HELP: &str =
    "an Ingress can only use a Secret of its own namespace with a lower-case name; copy or rename the Secret";
const HOST_HELP: &str = "use a lower-case DNS name with no port or final dot; for any host, leave the host out";

/// The server takes `010.0.0.1` for an address too.
fn is_address(host: &str) -> bool {
    host.split('.').count() == 4 && host.split('.').all(|part| part.parse::<u8>().is_ok())
}

/// What `Prefix` and `Exact` accept.
pub fn is_literal_path(path: &str) -> bool {
    path.starts_with('/')
        && !["//", "/./", "/../", "%2f", "%2F"].iter().any(|sequence| path.contains(sequence))
        && !["/.", "/.."].iter().any(|suffix| path.ends_with(suffix))
}

struct Check<'d> {
    draft: &'d Draft,
    empty_keys: RefCell<Vec<Path>>,
}

impl Check<'_> {
    fn require(&self, holds: bool, at: &Path, problem: &str, help: &str) -> Checked {
        if holds {
            return Ok(());
        }
        let message = format!("{} {problem}, so networking.k8s.io/v1 refuses it", self.draft.origin(at));
        Err(self.draft.finding(code::INGRESS_INVALID, at, message).help(help))
    }

    fn text(&self, at: &Path, is_valid: impl Fn(&str) -> bool, what: &str, help: &str) -> Checked {
        let text = self.draft.get(at).text();
        if is_valid(text) || names::is_placeholder(text) {
            return Ok(());
        }
        self.require(false, at, &format!("is {text:?}, which is not {what}"), help)
    }

    /// Older servers dropped unknown fields in silence, so dropping one would keep the behaviour but hide a mistake.
    fn known_keys(&self, at: &Path, known: &[&str]) -> Checked {
        let unknown = self.draft.get(at).fields().filter(|(key, _)| !known.contains(&key.as_str()));
        let (empty, filled): (Vec<_>, Vec<_>) = unknown.partition(|(_, value)| value.is_null());
        self.empty_keys.borrow_mut().extend(empty.iter().map(|(key, _)| at.key(key)));
        let Some((key, _)) = filled.first() else { return Ok(()) };
        let help = format!(
            "it never had an effect: remove it, check its indentation, or {}",
            did_you_mean(key, known.iter().copied())
        );
        self.require(false, &at.key(key), "is not a field of an Ingress", &help)
    }

    fn class(&self) -> Checked {
        let (at, object) = (Path::from("spec.ingressClassName"), &self.draft.object);
        let Some(field) = ingress::class_field(object) else { return Ok(()) };
        self.text(&at, names::is_dns_subdomain, "a class name", "name an IngressClass, or remove the field")?;
        match ingress::class_annotation(object) {
            Some(annotation) if annotation != field && !names::is_placeholder(&[annotation, field].concat()) => {
                let message = format!(
                    "{at} is {field:?} but the {} annotation is {annotation:?}, so the API server refuses to create it",
                    ingress::CLASS_ANNOTATION
                );
                Err(object
                    .finding(code::INGRESS_CLASS_CONFLICT, at, message)
                    .help("keep the one whose controller should serve it"))
            }
            _ => Ok(()),
        }
    }

    fn path(&self, at: &Path, path: &Value) -> Checked {
        self.known_keys(at, &["path", "pathType", "backend"])?;
        let is_type = |name: &str| matches!(name, "Exact" | "Prefix" | "ImplementationSpecific");
        self.text(&at.at("pathType"), is_type, "a path type", "write Exact, Prefix or ImplementationSpecific")?;
        let is_absolute = |path: &str| path.is_empty() || path.starts_with('/');
        self.text(&at.at("path"), is_absolute, "an absolute path", "start it with `/`")?;
        if matches!(path["pathType"].text(), "Exact" | "Prefix") {
            let help = "write a plain path such as `/`, or use `pathType: ImplementationSpecific`";
            self.text(&at.at("path"), is_literal_path, "a path that Exact and Prefix allow", help)?;
        }
        Ok(())
    }

    fn backend(&self, at: &Path, backend: &Value) -> Checked {
        let (service, port) = (at.at("service"), at.at("service.port"));
        self.known_keys(at, &["service", "resource"])?;
        let has_one = backend["service"].is_null() != backend["resource"].is_null();
        self.require(has_one, at, "must name either a Service or a resource", "give it exactly one of them")?;
        if backend["service"].is_null() {
            let is_named = ["kind", "name"].iter().all(|key| !backend["resource"][key].text().is_empty());
            self.known_keys(&at.at("resource"), &["apiGroup", "kind", "name"])?;
            if backend["resource"]["apiGroup"].is_string() {
                let help = "for the core group, leave apiGroup out";
                self.text(&at.at("resource.apiGroup"), names::is_dns_subdomain, "an API group", help)?;
            }
            return self.require(is_named, &at.at("resource"), "lacks a kind or a name", "give it both");
        }
        self.known_keys(&service, &["name", "port"])?;
        self.known_keys(&port, &["name", "number"])?;
        self.require(!is_unset(&backend["service"]["name"]), at, "names no Service", "add the Service's name")?;
        let help = "a Service's name has lower-case letters, digits and `-`, and starts with a letter";
        self.text(&service.at("name"), names::is_service_name, "a Service's name", help)?;

        let (name, number) = (&self.draft.get(&port)["name"], &self.draft.get(&port)["number"]);
        match (is_unset(name), is_unset(number)) {
            (true, true) => {
                self.require(false, at, "names no port", "add the number or name of one of the Service's ports")
            }
            (false, false) => self.require(false, &port, "has both a name and a number", "keep one of them"),
            (false, true) => {
                let help = "use the port's number; a name has at most 15 lower-case letters, digits and `-`";
                self.text(&port.at("name"), names::is_port_name, "a port's name", help)
            }
            (true, false) => {
                let is_port = number.as_i64().is_none_or(|number| (1..=65535).contains(&number));
                self.require(is_port, &port.at("number"), "is outside 1 to 65535", "use one of the Service's ports")
            }
        }
    }
}
