//! Where Traefik goes its own way with standard routes.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::k8s::names::NamespacedName;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Problem, code};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, PlannedTls};
use crate::routing::read::traefik::joined_name;
use crate::routing::{Backend, Effect, kind};
use crate::wording::Command;

pub fn review(hosts: &mut [HostPlan]) {
    block_clashing_services(hosts);
    report_stand_ins(hosts);
    for host in hosts {
        let Some(name) = host
            .names
            .first()
            .filter(|name| !matches!(name.tls, PlannedTls::Passthrough(_)))
        else {
            continue;
        };
        for rule in name.rules() {
            for problem in rule.backends().iter().filter_map(|backend| port_fault(rule, backend)) {
                host.remarks.differ(kind::BACKEND_TLS, rule.ingress(), problem);
            }
        }
    }
}

/// Of two Services with one joined name and port, the routes of both reach just one, whatever guarded it.
fn block_clashing_services(hosts: &mut [HostPlan]) {
    let mut owners = HashMap::<(String, Option<i64>), &NamespacedName>::new();
    for host in hosts.iter_mut().filter(|host| host.moves()) {
        let backends: Vec<&Backend> = host.rules().flat_map(PlannedRule::backends).collect();
        for Backend {
            service, port, origin, ..
        } in backends
        {
            let owner = *owners
                .entry((joined_name(&service.namespace, &service.name), *port))
                .or_insert(service);
            if owner != service {
                let message = format!(
                    "Traefik joins a namespace and a name with a hyphen, and so takes Service {service} for {owner}"
                );
                let problem = Problem::new(message).at(&origin.field).help("rename one of the two");
                host.remarks
                    .block("two Services of one joined name", &origin.object, problem);
            }
        }
    }
}

/// Traefik picks among all the Gateway's certificates by the names in them, whatever their listeners.
fn report_stand_ins<'t>(hosts: &mut [HostPlan<'t>]) {
    let secret = |name: &NamePlan<'t>| {
        if let PlannedTls::Terminate(own) = name.tls {
            own.secret.as_ref()
        } else {
            None
        }
    };
    let moving = || hosts.iter().filter(|host| host.moves());
    let on_gateway: HashSet<&NamespacedName> = moving().flat_map(|host| &host.names).filter_map(secret).collect();
    let mut seen = HashSet::new();
    let mut listings = HashMap::<&str, BTreeSet<NamespacedName>>::new();
    for ingress in hosts
        .iter()
        .flat_map(|host| host.origins)
        .map(|origin| &origin.object)
        .filter(|ingress| seen.insert(ingress.id))
    {
        for tls in Ingress::of(ingress).tls() {
            let listed = NamespacedName::new(ingress.namespace(), tls.secret_name().text());
            for hostname in tls.hosts().texts().filter(|_| on_gateway.contains(&listed)) {
                listings.entry(hostname).or_default().insert(listed.clone());
            }
        }
    }
    for host in hosts {
        for (name, own) in host
            .names
            .iter()
            .filter_map(|name| Some((name.hostname(), secret(name)?)))
        {
            if let Some(other) = listings.get(name).into_iter().flatten().find(|other| *other != own) {
                let message = format!("Traefik may serve {name} another certificate that lists it, {other}");
                let problem = Problem::new(message)
                    .at(&host.anchor.field)
                    .help("list the name for one Secret only");
                host.remarks.differ(kind::CERTIFICATE, &host.anchor.object, problem);
            }
        }
    }
}

/// nginx goes by annotations alone. Traefik 3.7.1 goes by the port.
fn port_fault(rule: &PlannedRule, backend: &Backend) -> Option<Problem> {
    let (port, is_grpc) = (backend.port?, grpc::is_spoken(rule));
    let looks_secure = port == 443 || backend.port_name().is_some_and(|name| name.starts_with("https"));
    let consequence = match backend.app_protocol().map(str::to_lowercase).as_deref() {
        _ if rule.backend_tls().is_some() || rule.has(|effect| *effect == Effect::UnverifiedTls) => return None,
        None if looks_secure && !is_grpc => "for its name or number Traefik speaks TLS to it",
        Some("https" | "kubernetes.io/wss") => "for its appProtocol Traefik speaks TLS to it",
        None | Some("http" | "kubernetes.io/h2c" | "kubernetes.io/ws") => return None,
        Some(_) => "Traefik does not know its appProtocol, and answers 500",
    };
    let message = format!(
        "port {port} of Service {} was spoken to in plain text, but {consequence}",
        backend.service
    );
    let help = format!(
        "give the port `appProtocol: {}`",
        if is_grpc { "kubernetes.io/h2c" } else { "http" }
    );
    Some(Problem::new(message).at("spec").help(help))
}

pub fn lacking_status(hosts: &[&HostPlan]) -> Option<Finding> {
    hosts
        .iter()
        .flat_map(|host| host.rules())
        .filter_map(PlannedRule::redirect)
        .find(|to| to.status > 302)?;
    let message =
        "Traefik before 3.7.6 answers 404 in place of a redirect with 303, 307 or 308, and still accepts the route";
    let help = format!(
        "for such a release, add {}",
        Command::set("gateway-api.redirectCode", "301")
    );
    Some(Finding::new(code::ROUTE_REDIRECT_DIFFERS, message).help(help))
}
