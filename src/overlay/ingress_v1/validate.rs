//! What kube-apiserver refuses in a v1 Ingress. A placeholder passes, as its value is not known yet.

use serde_json::Value;

use super::backend::is_unset;
use crate::engine::Draft;
use crate::k8s::names;
use crate::k8s::view::{
    CLASS_ANNOTATION, Field, HttpPath, Ingress, IngressBackend, IngressRule, IngressTls, ObjectReference,
};
use crate::model::{Fields, Finding, Path, code, is_placeholder};
use crate::wording::did_you_mean;

type Checked = Result<(), Finding>;

/// The faults that do not stop a conversion.
#[derive(Default)]
pub struct Slips {
    /// The unknown keys that have no value. They say nothing, and charts render them.
    pub empty_keys: Vec<Path>,
    /// The error for a `rules`, `paths` or TLS host with nothing in it, as a template leaves it that lacks a value.
    pub blank: Option<Finding>,
}

pub fn check(draft: &Draft) -> Result<Slips, Finding> {
    let ingress = Ingress::new(&draft.value);
    let mut check = Validation {
        draft,
        slips: Slips::default(),
    };
    check.known_keys(*ingress, &["apiVersion", "kind", "metadata", "spec", "status"])?;
    check.known_keys(ingress.spec(), &["ingressClassName", "defaultBackend", "tls", "rules"])?;
    let is_routed = !ingress.default_backend().is_null() || ingress.rules().next().is_some();
    let routed = check.require(
        is_routed,
        ingress.spec(),
        "has neither a backend nor rules",
        "add one of them",
    );
    check.unless_blank(routed, ingress.spec().value().get("rules"))?;
    check.class(ingress)?;
    ingress.tls().try_for_each(|tls| check.tls(tls))?;
    ingress.rules().try_for_each(|rule| check.rule(rule))?;
    ingress.paths().try_for_each(|path| check.path(path))?;
    ingress.backends().try_for_each(|backend| check.backend(backend))?;
    Ok(check.slips)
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
        && !["//", "/./", "/../", "%2f", "%2F"]
            .iter()
            .any(|sequence| path.contains(sequence))
        && !["/.", "/.."].iter().any(|suffix| path.ends_with(suffix))
}

struct Validation<'d> {
    draft: &'d Draft,
    slips: Slips,
}

impl Validation<'_> {
    fn refuse(&self, at: impl Into<Path>, problem: &str, help: &str) -> Checked {
        let at = at.into();
        let message = format!(
            "{} {problem}, so networking.k8s.io/v1 refuses it",
            self.draft.origin(&at)
        );
        Err(self.draft.finding(code::INGRESS_INVALID, at, message).help(help))
    }

    fn require(&self, holds: bool, at: impl Into<Path>, problem: &str, help: &str) -> Checked {
        if holds { Ok(()) } else { self.refuse(at, problem, help) }
    }

    fn unless_blank(&mut self, checked: Checked, field: Option<&Value>) -> Checked {
        match checked {
            Err(error) if field.is_some_and(|field| field.is_null() || field == "") => {
                self.slips.blank.get_or_insert(error);
                Ok(())
            }
            other => other,
        }
    }

    fn text(&self, field: Field, is_valid: impl Fn(&str) -> bool, what: &str, help: &str) -> Checked {
        let text = field.text();
        if is_valid(text) || is_placeholder(text) {
            return Ok(());
        }
        self.refuse(field, &format!("is {text:?}, which is not {what}"), help)
    }

    /// Older servers dropped unknown fields in silence, so dropping one would keep the behaviour but hide a mistake.
    fn known_keys(&mut self, map: Field, known: &[&str]) -> Checked {
        for (key, value) in map.value().fields().filter(|(key, _)| !known.contains(&key.as_str())) {
            let at = map.path().key(key);
            if !value.is_null() {
                let guess = did_you_mean(key, known.iter().copied());
                let help = format!("it never had an effect: remove it, check its indentation, or {guess}");
                return self.refuse(at, "is not a field of an Ingress", &help);
            }
            self.slips.empty_keys.push(at);
        }
        Ok(())
    }

    fn class(&self, ingress: Ingress) -> Checked {
        let field = ingress.class_field();
        let Some(class) = field.as_str() else { return Ok(()) };
        self.text(
            field,
            names::is_dns_subdomain,
            "a class name",
            "name an IngressClass, or remove the field",
        )?;
        let Some(annotation) = ingress.class_annotation().as_str() else {
            return Ok(());
        };
        if annotation == class || is_placeholder(&[annotation, class].concat()) {
            return Ok(());
        }
        let message = format!(
            "{} is {class:?} but the {CLASS_ANNOTATION} annotation is {annotation:?}, so the API server refuses to create it",
            field.path()
        );
        let finding = self.draft.finding(code::INGRESS_CLASS_CONFLICT, field, message);
        Err(finding.help("keep the one whose controller should serve it"))
    }

    fn tls(&mut self, tls: IngressTls) -> Checked {
        self.known_keys(*tls, &["hosts", "secretName"])?;
        let is_secret = |name: &str| name.is_empty() || names::is_dns_subdomain(name);
        self.text(tls.secret_name(), is_secret, "a Secret's name", SECRET_HELP)?;
        tls.hosts().items().try_for_each(|host| {
            self.unless_blank(
                self.text(host, names::is_host, "a host name", HOST_HELP),
                Some(host.value()),
            )
        })
    }

    fn rule(&mut self, rule: IngressRule) -> Checked {
        self.known_keys(*rule, &["host", "http"])?;
        let is_rule_host = |host: &str| host.is_empty() || (names::is_host(host) && !is_address(host));
        self.text(rule.host(), is_rule_host, "a host name", HOST_HELP)?;
        self.known_keys(rule.http(), &["paths"])?;
        let has_paths = rule.http().is_null() || rule.paths().next().is_some();
        let routed = self.require(has_paths, rule.http(), "has no paths", "add a path, or remove `http`");
        self.unless_blank(routed, rule.http().value().get("paths"))
    }

    fn path(&mut self, entry: HttpPath) -> Checked {
        self.known_keys(*entry, &["path", "pathType", "backend"])?;
        let is_type = |name: &str| matches!(name, "Exact" | "Prefix" | "ImplementationSpecific");
        self.text(
            entry.path_type(),
            is_type,
            "a path type",
            "write Exact, Prefix or ImplementationSpecific",
        )?;
        let is_absolute = |path: &str| path.is_empty() || path.starts_with('/');
        self.text(entry.url_path(), is_absolute, "an absolute path", "start it with `/`")?;
        if entry.is_literal() {
            let help = "write a plain path such as `/`, or use `pathType: ImplementationSpecific`";
            self.text(
                entry.url_path(),
                is_literal_path,
                "a path that Exact and Prefix allow",
                help,
            )?;
        }
        Ok(())
    }

    fn backend(&mut self, backend: IngressBackend) -> Checked {
        self.known_keys(*backend, &["service", "resource"])?;
        let has_one = backend.service().is_null() != backend.resource().is_null();
        self.require(
            has_one,
            backend,
            "must name either a Service or a resource",
            "give it exactly one of them",
        )?;
        if backend.service().is_null() {
            self.resource(backend.resource())
        } else {
            self.service(backend)
        }
    }

    fn resource(&mut self, resource: ObjectReference) -> Checked {
        self.known_keys(*resource, &["apiGroup", "kind", "name"])?;
        if resource.api_group().as_str().is_some() {
            let help = "for the core group, leave apiGroup out";
            self.text(resource.api_group(), names::is_dns_subdomain, "an API group", help)?;
        }
        let is_named = !resource.kind().text().is_empty() && !resource.name().text().is_empty();
        self.require(is_named, resource, "lacks a kind or a name", "give it both")
    }

    fn service(&mut self, backend: IngressBackend) -> Checked {
        let service = backend.service();
        let port = service.port();
        self.known_keys(*service, &["name", "port"])?;
        self.known_keys(*port, &["name", "number"])?;
        self.require(
            !is_unset(service.name().value()),
            backend,
            "names no Service",
            "add the Service's name",
        )?;
        let help = "a Service's name has lower-case letters, digits and `-`, and starts with a letter";
        self.text(service.name(), names::is_service_name, "a Service's name", help)?;

        let has_name = !is_unset(port.name().value());
        let has_number = !is_unset(port.number().value());
        if has_name && has_number {
            self.refuse(port, "has both a name and a number", "keep one of them")
        } else if has_name {
            let help = "use the port's number; a name has at most 15 lower-case letters, digits and `-`";
            self.text(port.name(), names::is_port_name, "a port's name", help)
        } else if has_number {
            let is_port = port
                .number()
                .value()
                .as_i64()
                .is_none_or(|number| (1..=65535).contains(&number));
            self.require(
                is_port,
                port.number(),
                "is outside 1 to 65535",
                "use one of the Service's ports",
            )
        } else {
            self.refuse(
                backend,
                "names no port",
                "add the number or name of one of the Service's ports",
            )
        }
    }
}
