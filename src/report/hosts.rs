//! The table of the clusters and their hosts.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::text::{BOLD, GUTTER, Page, accent};
use super::{escaped, json, markdown};
use crate::engine::HostState;
use crate::model::{Finding, Severity};
use crate::traffic::hosts::{ListedHost, ListedPath};
use crate::wording::{listed, listed_up_to, plural};

const WIDTH: usize = 100;
/// A longer name takes the room that it needs, and does not widen the others' column.
const WIDEST_NAME: usize = 40;
const MOST_ENTRIES: usize = 3;

#[derive(Clone)]
pub struct FoundCluster {
    pub name: String,
    /// The paths of the entry points that have its hosts or its controller.
    pub entries: Vec<String>,
    /// The config says what it is given.
    pub is_stated: bool,
}

#[derive(Default)]
pub struct HostTable {
    pub clusters: Vec<FoundCluster>,
    /// Those of one cluster stand together. Empty unless the run is about them.
    pub hosts: Vec<ListedHost>,
    /// The routes of those that are ready were written.
    pub is_converted: bool,
}

fn place(finding: &Finding) -> Option<String> {
    let location = finding.location.as_ref()?;
    Some(if location.line > 0 {
        format!("{}:{}", location.file, location.line)
    } else {
        location.file.clone()
    })
}

/// Without repeats.
pub fn places(host: &ListedHost) -> Vec<String> {
    let mut all: Vec<String> = host.places.iter().filter_map(place).collect();
    all.dedup();
    all
}

pub fn class_of(host: &ListedHost) -> String {
    match (host.kind.as_str(), host.class.as_str()) {
        ("Ingress", "") => "no class".to_owned(),
        (kind, "") => kind.to_owned(),
        ("IngressRoute", class) => format!("IngressRoute of class {class}"),
        ("Ingress" | "", class) => format!("class {class}"),
        (kind, gateway) => format!("{kind} on {gateway}"),
    }
}

/// As the inventory counts: a name counts once for each class of Ingress that serves it.
fn count(hosts: &[ListedHost]) -> usize {
    let of_one_name = |rows: &[ListedHost]| {
        let of_ingresses = rows
            .iter()
            .filter(|host| host.may_be_of_an_ingress() && !host.class.is_empty());
        of_ingresses
            .map(|host| &host.class)
            .collect::<HashSet<_>>()
            .len()
            .max(1)
    };
    hosts.chunk_by(|a, b| a.name == b.name).map(of_one_name).sum()
}

fn describe(path: &ListedPath) -> String {
    let mut text = if path.path.is_empty() {
        "any path".to_owned()
    } else {
        path.path.clone()
    };
    if !path.backends.is_empty() {
        text += &format!(" -> {}", path.backends.join(", "));
    }
    if !path.guards.is_empty() {
        text += &format!(", guarded by {}", listed(&path.guards));
    }
    text
}

impl HostTable {
    fn by_cluster(&self) -> impl Iterator<Item = (Option<&FoundCluster>, &[ListedHost])> {
        let found = |hosts: &[ListedHost]| self.clusters.iter().find(|cluster| cluster.name == hosts[0].cluster);
        self.hosts
            .chunk_by(|a, b| a.cluster == b.cluster)
            .map(move |hosts| (found(hosts), hosts))
    }

    fn state(&self, host: &ListedHost) -> Option<&'static str> {
        let unexamined = host.why_unexamined.as_ref().map(|_| HostState::Unexamined);
        Some(
            match (
                host.verdict.as_ref().map(|(state, _)| *state).or(unexamined)?,
                self.is_converted,
            ) {
                (HostState::Unexamined, _) => "not examined",
                (HostState::Ready, true) => "converted",
                (HostState::Ready, false) => "ready",
                (HostState::Differs, true) => "converted with differences",
                (HostState::Differs, false) => "ready with differences",
                (HostState::Blocked, _) => "blocked",
            },
        )
    }

    /// The state with its causes.
    pub(super) fn verdict(&self, host: &ListedHost) -> Option<String> {
        let causes = host
            .verdict
            .iter()
            .filter(|(state, _)| *state == HostState::Blocked)
            .flat_map(|(_, causes)| causes);
        let causes: Vec<&String> = host
            .why_unexamined
            .iter()
            .chain(causes.filter(|_| host.why_unexamined.is_none()))
            .collect();
        let state = self.state(host)?;
        Some(if causes.is_empty() {
            state.to_owned()
        } else {
            format!("{state}: {}", listed(causes))
        })
    }

    /// For the summary. Empty if there is nothing to tell apart.
    pub fn describe_clusters(&self, quote: fn(&str) -> String) -> String {
        match &self.clusters[..] {
            [] => String::new(),
            [only] if only.name == "default" => String::new(),
            all => format!(
                ". In {}: {}",
                plural(all.len(), "cluster"),
                listed_up_to(8, all.iter().map(|cluster| quote(&cluster.name)))
            ),
        }
    }

    pub fn write(&self, page: &mut Page) {
        for (cluster, hosts) in self.by_cluster() {
            let from = cluster.map(|cluster| format!(", from {}", listed_up_to(MOST_ENTRIES, cluster.entries.iter())));
            let title = format!(
                "cluster {}: {}{}",
                hosts[0].cluster,
                plural(count(hosts), "host"),
                from.unwrap_or_default()
            );
            page.wrapped(0, BOLD, &title);
            let width = hosts
                .iter()
                .map(|host| host.shown_name().width())
                .filter(|width| *width <= WIDEST_NAME)
                .max()
                .unwrap_or(0);
            hosts.iter().for_each(|host| self.write_host(page, host, width));
            page.text.push('\n');
        }
        if self.clusters.len() > 1 && !self.clusters.iter().any(|cluster| cluster.is_stated) && !self.hosts.is_empty() {
            page.wrapped(
                0,
                Style::new(),
                "If these are not your clusters, say under `clusters` in the config which paths go to which.",
            );
            page.text.push('\n');
        }
    }

    fn write_host(&self, page: &mut Page, host: &ListedHost, width: usize) {
        let tls = match host.tls.as_str() {
            "" if host.why_unexamined.is_some() => String::new(),
            "" => "no TLS".to_owned(),
            "yes" => "TLS".to_owned(),
            secret => format!("TLS {secret}"),
        };
        let facts: Vec<String> = [class_of(host), tls]
            .into_iter()
            .filter(|fact| !fact.is_empty())
            .collect();
        let (name, facts) = (escaped(host.shown_name()), facts.join(", "));
        let gap = " ".repeat(if facts.is_empty() {
            0
        } else {
            width.saturating_sub(name.width()) + 2
        });
        if 2 + name.width() + gap.len() + facts.width() <= WIDTH {
            page.line(&[
                (Style::new(), "  "),
                (BOLD, &name),
                (Style::new(), &gap),
                (Style::new(), &escaped(&facts)),
            ]);
        } else {
            page.wrapped(2, BOLD, &name);
            page.wrapped(4, Style::new(), &facts);
        }
        page.wrapped(4, GUTTER.effects(anstyle::Effects::new()), &places(host).join(", "));
        host.paths
            .iter()
            .for_each(|path| page.wrapped(4, Style::new(), &describe(path)));
        if let Some(verdict) = self.verdict(host) {
            let style = match host.verdict {
                Some((HostState::Ready, _)) => AnsiColor::Green.on_default().bold(),
                Some((HostState::Blocked | HostState::Differs, _)) => accent(Severity::Warning),
                _ => accent(Severity::Note),
            };
            page.wrapped(4, style, &verdict);
        }
    }

    pub fn as_json(&self) -> Value {
        let path = |path: &ListedPath| {
            let location = path
                .place
                .as_ref()
                .and_then(|place| place.location.as_ref())
                .map(json::location);
            json!({"path": json::text(&path.path), "backends": json::texts(&path.backends), "guards": json::texts(&path.guards), "location": location})
        };
        let host = |host: &ListedHost| {
            let locations = host
                .places
                .iter()
                .filter_map(|place| place.location.as_ref())
                .map(json::location);
            json!({
                "host": json::text(host.shown_name()),
                "kind": json::text(&host.kind),
                "class": json::text(&host.class),
                "tls": json::text(&host.tls),
                "paths": host.paths.iter().map(path).collect::<Value>(),
                "locations": locations.collect::<Value>(),
                "notExamined": host.why_unexamined.as_deref().map(json::text),
                "verdict": host.verdict.as_ref().and(self.state(host)),
                "causes": json::texts(host.verdict.as_ref().map_or(&[], |(_, causes)| causes)),
            })
        };
        let cluster = |cluster: &FoundCluster| {
            let hosts = self.hosts.iter().filter(|host| host.cluster == cluster.name);
            json!({
                "name": json::text(&cluster.name),
                "entries": json::texts(&cluster.entries),
                "stated": cluster.is_stated,
                "hosts": hosts.map(host).collect::<Value>(),
            })
        };
        self.clusters.iter().map(cluster).collect()
    }

    /// The lines of a table for each cluster.
    pub fn as_markdown(&self) -> Vec<String> {
        let cell = |texts: Vec<String>| {
            texts
                .iter()
                .filter(|text| !text.is_empty())
                .map(|text| markdown::code(text))
                .collect::<Vec<_>>()
                .join("<br>")
        };
        let row = |host: &ListedHost| {
            let paths = host.paths.iter().map(describe).collect();
            let cells = [
                vec![host.shown_name().to_owned()],
                vec![class_of(host)],
                paths,
                vec![host.tls.clone()],
                places(host),
                Vec::from_iter(self.verdict(host)),
            ];
            format!("| {} |\n", cells.map(cell).join(" | "))
        };
        let mut lines = Vec::new();
        for (_, hosts) in self.by_cluster() {
            let heading =
                "| Host | Class | Paths, backends and guards | TLS | Written at | Verdict |\n|---|---|---|---|---|---|";
            lines.push(format!(
                "\n### Cluster {}\n\n{heading}\n",
                markdown::code(&hosts[0].cluster)
            ));
            lines.extend(hosts.iter().map(row));
        }
        lines
    }
}

impl Page {
    /// Breaks the text between words where it would not fit.
    pub(super) fn wrapped(&mut self, margin: usize, style: Style, text: &str) {
        let (mut line, mut margin, hanging) = (String::new(), margin, margin + 2);
        for word in escaped(text).split(' ') {
            if !line.is_empty() && margin + line.width() + 1 + word.width() > WIDTH {
                self.line(&[(Style::new(), &" ".repeat(margin)), (style, &std::mem::take(&mut line))]);
                margin = hanging;
            }
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        if !line.is_empty() {
            self.line(&[(Style::new(), &" ".repeat(margin)), (style, &line)]);
        }
    }
}
