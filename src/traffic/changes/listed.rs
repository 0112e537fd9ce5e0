//! The changes that only the list of hosts shows: in the hops after a rule, and in what is not examined.

use std::collections::{BTreeSet, HashMap};

use super::{ChangeKind, Found, Side};
use crate::model::ExampleRequest;
use crate::routing::{HostName, probes};
use crate::traffic::hosts::{ListedHost, ListedPath};
use crate::traffic::trace::{Fate, StepRole, TraceStep};
use crate::wording::listed;

pub fn compare(old: &Side, new: &Side, found: &mut Found) {
    for name in old.hosts.keys().chain(new.hosts.keys()).collect::<BTreeSet<_>>() {
        compare_ways(name, old.rows(name), new.rows(name), found);
        if old.is_out_of_sight(name) || new.is_out_of_sight(name) {
            compare_names(name, old.rows(name), new.rows(name), found);
        }
    }
}

fn paths<'a>(rows: &[&'a ListedHost]) -> impl Iterator<Item = &'a ListedPath> {
    rows.iter().flat_map(|row| &row.paths)
}

fn ends_as(way: &[TraceStep], fate: Fate) -> bool {
    way.iter().any(|step| step.role == StepRole::End(fate))
}

/// The last thing that went wrong on it, or else its end.
fn outcome(way: &[TraceStep]) -> String {
    let end = way.iter().position(|step| step.role == StepRole::End(Fate::Stops));
    let fault = end
        .and_then(|end| way.get(end.checked_sub(1)?))
        .filter(|step| step.role == StepRole::Fault);
    let last = end.map_or(way.last(), |end| way.get(end));
    match (fault, last.map(|step| (step.role, &step.finding.message))) {
        (Some(fault), _) => format!("stops: {}", fault.finding.headline()),
        (_, Some((StepRole::End(Fate::Leaves), message))) => format!("leaves the input {message}"),
        (_, Some((StepRole::End(fate), message))) => format!("{} {message}", fate.name()),
        _ => String::new(),
    }
}

/// Where its Service leads: the workloads with their ports, or the name of which it is an alias.
fn destinations(way: &[TraceStep]) -> BTreeSet<String> {
    let destination = |step: &TraceStep| match step.role {
        StepRole::Hop("workload") => Some(step.finding.headline()),
        StepRole::Hop("service") if step.finding.field == "spec.externalName".into() => Some(step.finding.headline()),
        _ => None,
    };
    way.iter().filter_map(destination).collect()
}

fn compare_ways(name: &str, old: &[&ListedHost], new: &[&ListedHost], found: &mut Found) {
    let mut earlier = HashMap::<_, Vec<_>>::new();
    for path in paths(old).filter(|path| !path.way.is_empty()) {
        earlier.entry((&path.path, &path.backends)).or_default().push(&path.way);
    }
    for path in paths(new) {
        let (Some(before), Some(request)) = (earlier.get(&(&path.path, &path.backends)), path.way.first()) else {
            continue;
        };
        let all_did = |fate| before.iter().all(|way| ends_as(way, fate));
        let has_stopped = before.iter().any(|way| ends_as(way, Fate::Stops));
        let (stops, arrives) = (ends_as(&path.way, Fate::Stops), ends_as(&path.way, Fate::Arrives));
        let has_lost_its_pods = !arrives && all_did(Fate::Arrives) && ends_as(&path.way, Fate::Leaves);
        let now = destinations(&path.way);
        let has_moved = |way: &&Vec<TraceStep>| {
            let earlier = destinations(way);
            !earlier.is_empty() && !now.is_empty() && earlier != now
        };
        if before.iter().all(has_moved) {
            found.add(ChangeKind::OtherBackend, name, &path.path, || ExampleRequest {
                request: request.finding.message.clone(),
                before: listed(destinations(before[0])),
                after: listed(&now),
            });
        }
        let kind = match (stops, has_stopped) {
            (true, false) => ChangeKind::Breaks,
            (false, _) if has_lost_its_pods => ChangeKind::Breaks,
            (false, true) if all_did(Fate::Stops) => ChangeKind::Appears,
            _ => continue,
        };
        // The tables may have said it already.
        let is_told = |kind| found.changes.contains_key(&(kind, name.to_owned(), path.path.clone()));
        if ![ChangeKind::Vanishes, ChangeKind::LosesGuard, ChangeKind::GainsGuard]
            .into_iter()
            .any(is_told)
        {
            found.add(kind, name, &path.path, || ExampleRequest {
                request: request.finding.message.clone(),
                before: outcome(before[0]),
                after: outcome(&path.way),
            });
        }
    }
}

/// Of what is not examined only the words of its values are known.
fn compare_names(name: &str, old: &[&ListedHost], new: &[&ListedHost], found: &mut Found) {
    let describe = |rows: &[&ListedHost]| match rows.iter().find(|row| row.kind.is_empty()).or(rows.first()) {
        None => "no rule for the host".to_owned(),
        Some(row) => {
            let guards: BTreeSet<&String> = paths(rows).flat_map(|path| &path.guards).collect();
            let facts = [
                (!row.class.is_empty()).then(|| format!("class {}", row.class)),
                Some(if row.tls.is_empty() { "no TLS" } else { "TLS" }.to_owned()),
                (!guards.is_empty()).then(|| format!("guarded by {}", listed(guards))),
            ];
            let facts: Vec<String> = facts.into_iter().flatten().collect();
            format!(
                "{}; {}",
                facts.join(", "),
                row.why_unexamined.as_deref().unwrap_or("examined")
            )
        }
    };
    let mut add = |kind| {
        found.add(kind, name, "", || ExampleRequest {
            request: format!("GET https://{}", probes::example_name(&HostName::of_any_depth(name))),
            before: describe(old),
            after: describe(new),
        });
    };
    let has_guard = |rows, guard: &String| paths(rows).any(|path| path.guards.contains(guard));
    let class = |rows: &[&ListedHost]| -> BTreeSet<String> {
        let unexamined = rows.iter().filter(|row| row.kind.is_empty() && !row.class.is_empty());
        unexamined.map(|row| row.class.clone()).collect()
    };
    let has_tls = |rows: &[&ListedHost]| rows.iter().any(|row| !row.tls.is_empty());
    match (old, new) {
        ([], _) => add(ChangeKind::Appears),
        (_, []) => add(ChangeKind::Vanishes),
        _ => {
            if paths(old)
                .flat_map(|path| &path.guards)
                .any(|guard| !has_guard(new, guard))
            {
                add(ChangeKind::MayLoseGuard);
            }
            let (old_class, new_class) = (class(old), class(new));
            if !old_class.is_empty() && !new_class.is_empty() {
                if has_tls(old) && !has_tls(new) {
                    add(ChangeKind::LosesTls);
                }
                if !new_class.is_subset(&old_class) {
                    add(ChangeKind::OtherProxy);
                }
            }
            let limit = "only the names, classes, TLS and guard annotations are compared of what is not examined; give charts to --render";
            found.limits.insert((limit.to_owned(), name.to_owned()));
        }
    }
}
