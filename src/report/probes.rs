//! The requests of a probe, and host by host what two running proxies made of them.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::text::{BOLD, Page, accent};
use super::{Format, Report, View, escaped, json};
use crate::k8s::hostnames::shown;
use crate::model::Severity;
use crate::traffic::live::{Disagreement, HostResult, ProbePlan, Standing};
use crate::wording::{listed, listed_up_to, plural};

/// Of a host's disagreements in one aspect, a brief report shows this many.
const MOST_SHOWN: usize = 2;

/// Its name, and what it says of a host.
fn words(standing: Standing) -> (&'static str, &'static str) {
    match standing {
        Standing::Opened => (
            "opened",
            "is OPEN: the old proxy refuses a request that the new one serves",
        ),
        Standing::Unanswered => ("unanswered", "is not proven, as a request got no answer"),
        Standing::Differs => ("differs", "differs"),
        Standing::Named => ("named", "agrees, but for what the conversion names"),
        Standing::Stays => ("stays", "stays on the old proxy, as the conversion has blocked it"),
        Standing::Same => ("same", "agrees"),
    }
}

pub fn render(report: &Report, plan: &ProbePlan, view: View) -> String {
    if view.format == Format::Json {
        return as_json(report, plan);
    }
    let mut page = Page::new(view.color);
    match &plan.results {
        Some(results) => results.iter().for_each(|host| write_host(&mut page, host, view)),
        None => plan
            .probes
            .iter()
            .for_each(|probe| page.line(&[(Style::new(), &escaped(&probe.describe()))])),
    }
    page.text.push('\n');
    for remark in remarks(report, plan) {
        page.wrapped(0, Style::new(), &remark);
    }
    let requests = plural(plan.probes.len(), "request");
    let summary = match &plan.results {
        Some(results) => {
            let of_standing = |all: &[HostResult]| format!("{} {}", all.len(), words(all[0].standing()).0);
            let counts = listed(results.chunk_by(|a, b| a.standing() == b.standing()).map(of_standing));
            format!(
                "{requests} for each proxy, on {}: {counts}.",
                plural(results.len(), "host")
            )
        }
        None => format!("{requests} would go to each proxy. Nothing was sent."),
    };
    page.wrapped(0, BOLD, &summary);
    page.text
}

fn write_host(page: &mut Page, host: &HostResult, view: View) {
    let standing = host.standing();
    let style = match standing {
        Standing::Opened | Standing::Unanswered | Standing::Differs => accent(Severity::Error),
        Standing::Stays => accent(Severity::Note),
        Standing::Named | Standing::Same => AnsiColor::Green.on_default().bold(),
    };
    let count = plural(host.request_count, "request");
    page.wrapped(
        0,
        style,
        &format!("{} {} ({count})", shown(&host.host), words(standing).1),
    );
    if host.lacks_route && standing == Standing::Differs {
        page.wrapped(2, Style::new(), "the manifests have no route for it");
    }
    if host.is_idle {
        let doubt = "the old proxy answers each with 404 or an error, so this proves little; is it the right address?";
        page.wrapped(2, Style::new(), doubt);
    }
    let mut by_aspect = BTreeMap::<(Standing, &str), Vec<&Disagreement>>::new();
    for one in host
        .disagreements
        .iter()
        .filter(|one| one.standing <= Standing::Differs || !view.brief)
    {
        by_aspect.entry((one.standing, &one.aspect)).or_default().push(one);
    }
    for ((standing, aspect), all) in by_aspect {
        // A certificate is the same for all the requests of a name.
        let most = if aspect == "certificate" { 1 } else { MOST_SHOWN };
        let most = if view.brief { most } else { all.len() };
        for one in all.iter().take(most) {
            page.example(&one.request, [("old", &one.answers[0]), ("new", &one.answers[1])]);
        }
        if all.len() > most {
            let more = plural(all.len() - most, "more request");
            let how = if standing == Standing::Differs {
                format!("with another {aspect}")
            } else {
                words(standing).0.to_owned()
            };
            page.wrapped(2, Style::new(), &format!("and {more} {how}; -v shows all"));
        }
    }
    let named = host.disagreements.iter().filter(|one| one.standing == Standing::Named);
    let kinds: BTreeSet<&str> = named.map(|one| one.aspect.as_str()).collect();
    if !kinds.is_empty() {
        page.wrapped(2, Style::new(), &format!("named: {}", listed(kinds)));
    }
}

/// What the requests do not show.
fn remarks(report: &Report, plan: &ProbePlan) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
    for (host, why) in &plan.left_out {
        by_reason.entry(why).or_default().push(shown(host));
    }
    let of_hosts = by_reason
        .into_iter()
        .map(|(why, hosts)| format!("Not probed, as each {why}: {}.", listed_up_to(4, hosts.iter())));
    let schemes = [(plan.scope.http, "HTTP"), (plan.scope.https, "HTTPS")];
    let of_schemes = schemes.into_iter().filter(|(is_probed, _)| !is_probed);
    let unexamined = report.unexamined.describe();
    of_hosts
        .chain(of_schemes.map(|(_, scheme)| format!("Not probed: {scheme}, as an address has no port for it.")))
        .chain((plan.capped > 0).then(|| {
            format!(
                "Beyond the cap: {} at the edges of rules.",
                plural(plan.capped, "request")
            )
        }))
        .chain((!unexamined.is_empty()).then(|| format!("Not examined: {unexamined}.")))
        .collect()
}

fn as_json(report: &Report, plan: &ProbePlan) -> String {
    let disagreement = |one: &Disagreement| {
        json!({
            "standing": words(one.standing).0,
            "aspect": json::text(&one.aspect),
            "request": json::text(&one.request),
            "old": json::text(&one.answers[0]),
            "new": json::text(&one.answers[1]),
        })
    };
    let host = |host: &HostResult| {
        json!({
            "host": json::text(shown(&host.host)),
            "standing": words(host.standing()).0,
            "requests": host.request_count,
            "idle": host.is_idle,
            "disagreements": host.disagreements.iter().map(disagreement).collect::<Value>(),
        })
    };
    let left_out = |(host, why): (&String, &&str)| json!({"host": json::text(shown(host)), "why": why});
    json::printed(&json!({
        "version": json::VERSION,
        "exitCode": report.exit_code(),
        "requests": plan.probes.iter().map(|probe| json::text(&probe.describe())).collect::<Value>(),
        "hosts": plan.results.as_ref().map(|results| results.iter().map(host).collect::<Value>()),
        "notProbed": plan.left_out.iter().map(left_out).collect::<Value>(),
        "beyondCap": plan.capped,
        "notExamined": report.unexamined,
    }))
}
