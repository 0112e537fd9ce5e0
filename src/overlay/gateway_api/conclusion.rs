//! The findings with which a report ends: what differs for every host, the inventory, and the steps of the cut-over.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::plan::{Reference, shown};
use crate::model::{Finding, code};
use crate::wording::{Command, listed, listed_up_to, plural};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Ready,
    Differs,
    Blocked,
}

/// One thing that a run has seen. A kustomize tree has a run for each build.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tally {
    Run {
        converts: bool,
    },
    Host {
        hostname: String,
        outcome: Outcome,
        causes: BTreeSet<String>,
    },
    PassedOver {
        class: String,
        ingress: String,
    },
    /// Hosts of this controller can move.
    Nginx,
    OtherController,
    NoCertificate(String),
    Hsts,
    Guards,
    Redirects {
        was: u16,
        now: u16,
    },
    StatusThatTraefikLacks,
    /// Routes were written.
    Move(Move),
    Preparation(&'static str),
    CertManager,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    /// One of the hosts, to try.
    pub hostname: String,
    pub is_https: bool,
    pub gateway: Reference,
    /// None if someone else keeps the Gateway.
    pub class: Option<String>,
    pub is_gateway_new: bool,
    pub is_for_traefik: bool,
    pub keeps_ingresses: bool,
}

type Tallies<'a> = BTreeSet<&'a Tally>;

pub fn conclude(findings: &[Finding]) -> Vec<Finding> {
    let tallies: Tallies = findings.iter().filter_map(Finding::tally).collect();
    if tallies.is_empty() {
        return Vec::new();
    }
    let moves: Vec<&Move> = tallies
        .iter()
        .filter_map(|tally| if let Tally::Move(one) = tally { Some(one) } else { None })
        .collect();
    let mut findings: Vec<Finding> = tallies.iter().filter_map(|tally| default(tally)).collect();
    findings.extend(without_certificate(&tallies));
    findings.extend(several_gateways(&moves));
    findings.extend(passed_over(&tallies));
    findings.push(inventory(&tallies));
    if let Some(first) = moves.iter().min_by_key(|one| one.hostname.is_empty()) {
        findings.extend(cut_over(first, &tallies));
    }
    findings
}

fn default(tally: &Tally) -> Option<Finding> {
    let note = |message: &str, help: &str| Some(Finding::new(code::ROUTE_DEFAULTS, message).help(help));
    match tally {
        Tally::Nginx => note(
            "the implementation's defaults take the place of nginx's: 1 MiB for a body, 60 s of silence, \
             how `//` and `%2F` in a path are read, and headers such as X-Real-IP and X-Request-ID",
            "set those that matter in the implementation",
        ),
        Tally::OtherController => note(
            "nothing is carried for the old controller's own settings, such as timeouts, health checks or a redirect to HTTPS",
            "compare them with the implementation's",
        ),
        Tally::Hsts => note(
            "ingress-nginx added Strict-Transport-Security to answers over HTTPS, and the routes do not",
            "set it in the implementation, or with a ResponseHeaderModifier filter",
        ),
        Tally::Guards => note(
            "a path that no rule takes gets 404, also where an allowlist, a login or a limit had nginx refuse it first",
            "",
        ),
        Tally::Redirects { was, now } if was == now => note(
            "a redirect to HTTPS or to the other of www keeps a closing slash, which nginx dropped",
            "",
        ),
        Tally::Redirects { was, now } => note(
            &format!(
                "a redirect to HTTPS or to the other of www is now {now}, not {was}, so a POST becomes a GET; and it keeps a closing slash"
            ),
            "have clients that send a body use the final URL",
        ),
        Tally::StatusThatTraefikLacks => {
            let message = "Traefik before 3.7.6 answers 404 in place of a redirect with 303, 307 or 308, and still accepts the route";
            let help = format!(
                "for such a release, add {}",
                Command::set("gateway-api.redirectCode", "301")
            );
            Some(Finding::new(code::ROUTE_REDIRECT_DIFFERS, message).help(help))
        }
        _ => None,
    }
}

fn without_certificate(tallies: &Tallies) -> Option<Finding> {
    let hostnames: Vec<&String> = tallies
        .iter()
        .filter_map(|tally| {
            if let Tally::NoCertificate(name) = tally {
                Some(name)
            } else {
                None
            }
        })
        .collect();
    let message = format!(
        "nginx also answered over HTTPS, with its default certificate, for {}; the Gateway has no certificate to do so",
        listed_up_to(8, hostnames.iter())
    );
    let help = format!(
        "if clients use that, add {}",
        Command::set("gateway-api.defaultCertificate", "NAMESPACE/NAME")
    );
    (!hostnames.is_empty()).then(|| Finding::new(code::ROUTE_DEFAULTS, message).help(help))
}

fn several_gateways(moves: &[&Move]) -> Option<Finding> {
    let new: Vec<&Reference> = moves
        .iter()
        .filter(|one| one.is_gateway_new)
        .map(|one| &one.gateway)
        .collect();
    let names: BTreeSet<&Reference> = new.iter().copied().collect();
    let message = format!(
        "each of {} builds, environments or entries has a Gateway of its own: {}",
        new.len(),
        listed_up_to(6, names.iter())
    );
    let help = format!(
        "for those that go to one cluster, write one Gateway and use only {}",
        Command::set("gateway-api.gateway", "NAMESPACE/NAME")
    );
    (new.len() > 1).then(|| Finding::new(code::ROUTE_GATEWAY, message).help(help))
}

fn passed_over(tallies: &Tallies) -> Option<Finding> {
    let mut by_class = BTreeMap::<&str, usize>::new();
    for tally in tallies {
        if let Tally::PassedOver { class, .. } = tally {
            *by_class.entry(class).or_default() += 1;
        }
    }
    let (first, _) = by_class.iter().max_by_key(|(_, count)| **count)?;
    let counted = |(class, count): (&&str, &usize)| match *class {
        "" => format!("{count} with no class"),
        class => format!("{count} of the class {class}"),
    };
    let message = format!(
        "not every Ingress was looked at; passed over: {}",
        listed_up_to(8, by_class.iter().map(counted))
    );
    let flag = if first.is_empty() {
        Command::set("gateway-api.target.kind", "Ingress")
    } else {
        Command::set("gateway-api.ingressClass", first)
    };
    Some(Finding::new(code::ROUTE_INVENTORY, message).help(format!("to take them in, add {flag}")))
}

fn inventory(tallies: &Tallies) -> Finding {
    // A host that several builds have counts once, as the worst of them.
    let mut hosts = BTreeMap::<&str, Outcome>::new();
    let mut by_cause = BTreeMap::<&str, BTreeSet<&str>>::new();
    for tally in tallies {
        let Tally::Host {
            hostname,
            outcome,
            causes,
        } = tally
        else {
            continue;
        };
        hosts.insert(shown(hostname), *outcome);
        causes
            .iter()
            .for_each(|cause| _ = by_cause.entry(cause).or_default().insert(hostname));
    }
    if hosts.is_empty() {
        return Finding::new(code::ROUTE_INVENTORY, "the input has no host to move to Gateway API");
    }
    let converts = tallies.contains(&Tally::Run { converts: true });
    let count = |wanted: Outcome| hosts.values().filter(|outcome| **outcome == wanted).count();
    let state = if converts { "converted" } else { "ready" };
    let mut message = format!(
        "{}: {} {state}, {} {state} with differences, {} blocked",
        plural(hosts.len(), "host"),
        count(Outcome::Ready),
        count(Outcome::Differs),
        count(Outcome::Blocked)
    );
    let mut causes: Vec<(&str, usize)> = by_cause
        .into_iter()
        .map(|(cause, hosts)| (cause, hosts.len()))
        .collect();
    causes.sort_by_key(|(_, count)| Reverse(*count));
    if !causes.is_empty() {
        message += &format!(
            "; in the way: {}",
            listed(causes.iter().map(|(cause, count)| format!("{cause} ({count})")))
        );
    }
    let help = match (converts, count(Outcome::Blocked)) {
        (false, _) => format!(
            "to move them, name a GatewayClass: {}",
            Command::set("gateway-api.className", "NAME")
        ),
        (true, 0) => String::new(),
        (true, _) => "keep the old controller until the blocked hosts have moved too".to_owned(),
    };
    Finding::new(code::ROUTE_INVENTORY, message).help(help)
}

fn cut_over(example: &Move, tallies: &Tallies) -> Vec<Finding> {
    let gateway = &example.gateway;
    let mut steps = vec![prepare(example, tallies)];

    let wait = Command::new("kubectl wait --for=condition=Programmed gateways.gateway.networking.k8s.io")
        .operand(&gateway.name)
        .option("-n", &gateway.namespace);
    let apply = if example.keeps_ingresses {
        "apply the manifests; the Ingresses go on serving"
    } else {
        "apply the manifests without pruning, as the old Ingresses must serve until DNS has moved"
    };
    steps.push((apply.to_owned(), wait.to_string()));

    let scheme = if example.is_https { "https" } else { "http" };
    let hostname = if example.hostname.is_empty() {
        "example.com".to_owned()
    } else {
        example.hostname.replace('*', "any")
    };
    let curl = Command::new("curl -i --connect-to ::ADDRESS:").operand(&format!("{scheme}://{hostname}/"));
    steps.push((
        "try each host at the Gateway's address, and each guard from a client that it must refuse".to_owned(),
        curl.to_string(),
    ));

    let has_certificates = tallies.contains(&Tally::CertManager);
    if has_certificates {
        let help =
            "an HTTP-01 issuer needs a `gatewayHTTPRoute` solver, and cert-manager its Gateway API support turned on";
        steps.push(("have cert-manager renew without an Ingress".to_owned(), help.to_owned()));
    }
    let help = "for external-dns, add its `gateway-httproute` source only now, and then remove the `ingress` one";
    steps.push((
        "point DNS at the Gateway; pointing it back undoes the move".to_owned(),
        help.to_owned(),
    ));
    let help = if has_certificates {
        "add `--cascade=orphan` to `kubectl delete`, or their Certificates go with them"
    } else {
        ""
    };
    steps.push((
        "when the old controller's log is quiet, delete the Ingresses of the moved hosts".to_owned(),
        help.to_owned(),
    ));

    let step = |(index, (message, help)): (usize, (String, String))| {
        Finding::new(code::ROUTE_CUT_OVER, format!("{}. {message}", index + 1)).help(help)
    };
    steps.into_iter().enumerate().map(step).collect()
}

fn prepare(example: &Move, tallies: &Tallies) -> (String, String) {
    let message = match &example.class {
        Some(class) => format!(
            "install Gateway API's standard CRDs, 1.5 or later, and the implementation of the GatewayClass {class}"
        ),
        None => format!("have the Gateway {} take the routes", example.gateway),
    };
    let ports = "Traefik takes a listener only on the port of one of its entry points, and its chart has those on 8000 and 8443";
    let own = tallies.iter().filter_map(|tally| {
        if let Tally::Preparation(text) = tally {
            Some(*text)
        } else {
            None
        }
    });
    let needs: Vec<&str> = example.is_for_traefik.then_some(ports).into_iter().chain(own).collect();
    (message, needs.join("; "))
}
