//! What the overlay says of each host, and what it counts for the conclusion.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::check::is_widespread;
use super::existing::ROUTES;
use super::host_plan::HostPlan;
use super::options::Options;
use super::remarks::Remark;
use super::select::Selection;
use crate::engine::{Context, CountedHost, HostState};
use crate::k8s::hostnames::shown;
use crate::k8s::kinds;
use crate::k8s::target::Target;
use crate::k8s::view::{HttpPath, Ingress};
use crate::model::{AffectedTraffic, Finding, Object, Path, Problem};
use crate::routing::kind::{self, RouteKind};
use crate::routing::{Rule, RuleSource};
use crate::wording::listed;

/// A remark that holds for more hosts is repeated, so that each is named.
const HOSTS_PER_FINDING: usize = 8;
const HOSTS_PER_WIDESPREAD_FINDING: usize = 25;
/// Of `spec.rules[0].http.paths[0]`.
const ENTRY_DEPTH: usize = 6;

/// A remark with the host that has it.
type HostRemark<'a> = (&'a HostPlan<'a>, &'a Remark);

pub fn about_selection(cx: &mut Context, options: &Options, selection: &Selection, ingresses: &[Object]) {
    // Once routes have replaced them, a target finds no Ingress.
    let has_moved = |target: &Target| {
        cx.stream
            .of_kinds(&ROUTES)
            .iter()
            .any(|route| target.matches_metadata(route))
    };
    if let Some(target) = options
        .target
        .as_ref()
        .filter(|target| !selection.has_match && !options.optional && !has_moved(target))
    {
        cx.report(target.unmatched(cx, "Ingress", ingresses));
    }
    cx.inventory.is_taken = true;
    cx.inventory.converts |= options.converts();
    for ingress in selection.passed_over.iter().filter(|_| options.target.is_none()) {
        let class = Ingress::of(ingress).class().map_or("", |class| class.text());
        cx.inventory.passed_over.insert((class.to_owned(), ingress.to_string()));
    }
}

/// `shared` are the differences that hold for every host.
/// `others` are implementations, each with the hosts that it would move.
pub fn about_hosts(
    cx: &mut Context,
    class: &str,
    hosts: &[HostPlan],
    shared: &[Remark],
    has_moved: bool,
    others: &[(&'static str, HashSet<String>)],
) {
    let loses_a_guard = shared
        .iter()
        .any(|remark| [kind::DROPPED, kind::BALANCER].contains(&remark.kind));
    let mut alike = BTreeMap::<_, Vec<HostRemark>>::new();
    for host in hosts.iter().filter(|host| host.is_asked_for) {
        let remarks = if host.moves() {
            &host.remarks.differences
        } else {
            &host.remarks.obstacles
        };
        for remark in remarks
            .iter()
            .filter(|remark| !remark.object.skips(remark.kind.code.name))
        {
            let place = (!is_summed_up(remark)).then_some((remark.object.id, &remark.problem.field));
            let known = alike
                .entry((place, remark.kind.name, &remark.problem.message))
                .or_default();
            // Both schemes and each alias may give a host the same remark.
            if remark.sighting.is_some() || !known.last().is_some_and(|(last, _)| std::ptr::eq(*last, host)) {
                known.push((host, remark));
            }
        }
        let moves_on = others
            .iter()
            .filter(|(_, moving)| !host.moves() && moving.contains(host.hostname));
        about_host(
            cx,
            class,
            host,
            has_moved,
            loses_a_guard,
            moves_on.map(|(name, _)| *name).collect(),
        );
    }
    for mut remarks in alike.into_values() {
        remarks.sort_by_key(|(host, _)| host.hostname);
        let most = if is_summed_up(remarks[0].1) {
            HOSTS_PER_WIDESPREAD_FINDING
        } else {
            HOSTS_PER_FINDING
        };
        remarks.chunks(most).for_each(|some| cx.report(of_remarks(some)));
    }
    let moving = || hosts.iter().filter(|host| host.moves());
    for remark in shared.iter().filter(|_| moving().next().is_some()) {
        let traffic = traffic_of(remark.kind, moving());
        cx.report(finding(
            remark,
            format!("every host: {}", remark.problem.message),
            traffic,
        ));
    }
}

fn is_summed_up(remark: &Remark) -> bool {
    (remark.sighting.is_some() && is_widespread(remark.kind)) || remark.kind == kind::IMPLEMENTATION
}

fn about_host(
    cx: &mut Context,
    class: &str,
    host: &HostPlan,
    has_moved: bool,
    loses_a_guard: bool,
    moves_on: BTreeSet<&'static str>,
) {
    let state = match (
        host.moves(),
        loses_a_guard || host.remarks.differences.iter().any(Remark::is_warning),
    ) {
        (false, _) => HostState::Blocked,
        (true, true) => HostState::Differs,
        (true, false) => HostState::Ready,
    };
    let causes = host
        .remarks
        .obstacles
        .iter()
        .filter_map(|remark| remark.cause.clone())
        .collect();
    cx.inventory.hosts.insert(CountedHost {
        cluster: String::new(),
        class: class.to_owned(),
        hostname: host.hostname.to_owned(),
        state,
        causes,
        moves_on,
    });
    let verb = match (host.has_routes, has_moved) {
        _ if !host.moves() => return,
        (true, _) => "has its routes already",
        (false, true) => "is converted",
        (false, false) => "is ready",
    };
    let differences = if state == HostState::Differs {
        ", with differences"
    } else {
        ""
    };
    let remark = Remark::new(
        kind::READY,
        &host.anchor.object,
        Problem::default().at(&host.anchor.field),
    );
    let traffic = traffic_of(kind::READY, [host].into_iter());
    cx.report(finding(
        &remark,
        format!("{} {verb}{differences}", shown(host.hostname)),
        traffic,
    ));
}

/// All that of these hosts.
pub fn traffic_of<'a>(kind: RouteKind, hosts: impl Iterator<Item = &'a HostPlan<'a>>) -> AffectedTraffic {
    AffectedTraffic {
        kind: kind.name,
        cause: None,
        hosts: hosts.flat_map(names_of).collect(),
        paths: Vec::new(),
        examples: Vec::new(),
    }
}

fn names_of(host: &HostPlan) -> impl Iterator<Item = String> {
    let others = host.names.iter().skip(1).map(|name| name.hostname());
    std::iter::once(host.hostname)
        .chain(others)
        .map(|name| shown(name).to_owned())
}

/// They differ only in their hosts.
fn of_remarks(remarks: &[HostRemark]) -> Finding {
    let (_, first) = remarks[0];
    let (mut named, mut hosts, mut paths, mut examples) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new(), Vec::new());
    for (host, remark) in remarks {
        match remark.sighting.as_deref().filter(|_| host.moves()) {
            Some(sighting) => {
                named.extend(sighting.hosts.iter().map(String::as_str));
                hosts.extend(sighting.hosts.iter().cloned());
            }
            None => {
                named.insert(shown(host.hostname));
                hosts.extend(names_of(host));
            }
        }
        paths.extend(
            remark
                .sighting
                .iter()
                .flat_map(|sighting| sighting.paths.iter().cloned()),
        );
        examples.extend(remark.sighting.iter().map(|sighting| sighting.example.clone()));
    }
    if first.sighting.is_none() {
        paths = listed_paths(first, &hosts);
        // Without the Secret, nginx closes the paths that no rule has too.
        let has_unlisted =
            |rule: &Rule| rule.source == RuleSource::Unlisted && rule.origin.object.id == first.object.id;
        let mut names = remarks.iter().flat_map(|(host, _)| &host.names);
        if first.kind == kind::PASSWORDS
            && !paths.is_empty()
            && names.any(|name| name.host.rules.iter().any(has_unlisted))
        {
            paths.insert("/".to_owned());
        }
    }
    let joint = if first.cause.is_some() { " cannot move:" } else { ":" };
    let mut message = format!("{}{joint} {}", listed(named), first.problem.message);
    if let Some(example) = examples.first() {
        let verb = if first.cause.is_some() { "would get" } else { "now gets" };
        message += &format!(
            "; {} got {}, and {verb} {}",
            example.request, example.before, example.after
        );
    }
    let traffic = AffectedTraffic {
        kind: first.kind.name,
        cause: first.cause.clone(),
        hosts: hosts.into_iter().collect(),
        paths: paths.into_iter().collect(),
        examples,
    };
    finding(first, message, traffic)
}

/// The path that a remark points into; or, for one about an annotation, all that its Ingress lists for these hosts.
fn listed_paths(remark: &Remark, hosts: &BTreeSet<String>) -> BTreeSet<String> {
    let field = &remark.problem.field;
    let is_for_whole_host = ["/server-snippet", "/auth-tls-secret"]
        .iter()
        .any(|name| field.to_string().contains(name));
    if !remark.object.is(kinds::INGRESS) || is_for_whole_host {
        return BTreeSet::new();
    }
    if field.0.len() > ENTRY_DEPTH {
        let entry = HttpPath::new(Path(field.0[..ENTRY_DEPTH].to_vec()).get(remark.object.value()));
        return BTreeSet::from([entry.text_or_root().to_owned()]);
    }
    let ingress = Ingress::of(&remark.object);
    // The policies of one with a default backend may hold for any path.
    let is_of_its_paths = field.starts_with(&ingress.annotations().path()) && ingress.default_backend().is_null();
    let rules = ingress
        .rules()
        .filter(|rule| is_of_its_paths && hosts.contains(shown(rule.host().text())));
    rules
        .flat_map(|rule| rule.paths())
        .map(|path| path.text_or_root().to_owned())
        .collect()
}

fn finding(remark: &Remark, message: String, traffic: AffectedTraffic) -> Finding {
    let mut finding = Problem {
        message,
        ..remark.problem.clone()
    }
    .into_finding(remark.kind.code, &remark.object);
    finding.traffic = Some(Box::new(traffic));
    finding.is_unfixed = remark.is_about_stale_routes;
    finding
}
