//! The releases of a stream, and the hosts of what was not examined.
//!
//! Overlays see only objects. So in the stream of a cluster, a release with all its values is one object, and so is each
//! part that is not examined. In any other stream they are read from the deployers' own objects.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::named_hosts::{self, NamedHost};
use super::release::{ChartReference, Release, ValuesHome};
use super::{DeployerReach, KINDS, Order, argo, orders, umbrella};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::model::{Fields, Kind, Object, Path, Problem, Step};

const API_VERSION: &str = "clusters.lbfix.dev/v1";
const RELEASE: Kind = kinds::kind("Release", &["clusters.lbfix.dev"]);
const UNSEEN: Kind = kinds::kind("Unseen", &["clusters.lbfix.dev"]);
/// Stands for the hash that kustomize gives a generated Secret's name.
pub const HASH: &str = "-xxxxxxxxxx";

/// A part of a cluster whose objects lbfix has not seen.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct UnseenPart {
    /// As in `the release web/shop`.
    pub title: String,
    /// Goes on from the title, as in `is not rendered`.
    pub why: String,
    /// What the inventory counts its hosts under.
    pub cause: String,
    pub help: String,
    pub hosts: Vec<NamedHost>,
}

impl UnseenPart {
    pub fn of_release(release: &Release, hosts: Vec<NamedHost>) -> Self {
        Self {
            title: format!("the release {}/{}", release.namespace, release.name),
            why: "is not rendered".to_owned(),
            cause: "a release that is not rendered".to_owned(),
            help: "run lbfix on the repository's folder with --render, and give its chart with --charts or --pull"
                .to_owned(),
            hosts,
        }
    }

    pub fn as_object(&self, name: &str) -> Value {
        json!({"apiVersion": API_VERSION, "kind": UNSEEN.name, "metadata": {"name": name}, "spec": self})
    }

    /// The position of the host that a field of that object means.
    pub fn host_at(field: &Path) -> Option<usize> {
        match field.0.get(2) {
            Some(Step::Index(index)) => Some(*index),
            _ => None,
        }
    }
}

pub fn as_object(release: &Release) -> Value {
    let patches = release.post_renderers.iter().map(|_| "it has a post-renderer");
    let unread: Vec<&str> = release
        .unread
        .iter()
        .map(|problem| problem.message.as_str())
        .chain(patches)
        .collect();
    json!({
        "apiVersion": API_VERSION,
        "kind": RELEASE.name,
        "metadata": {"name": release.name, "namespace": release.namespace},
        "chart": release.chart.name,
        "version": release.chart.version,
        "unread": unread,
        "values": release.values,
    })
}

/// The field of the release's own document that a field of that object means, unless it is among the values.
pub fn field_at(field: &Path, release: &Release) -> Path {
    release
        .field_beyond_values()
        .filter(|_| *field == "unread".into())
        .unwrap_or(&release.field)
        .clone()
}

/// The path in the values that a field of that object means.
pub fn value_at(field: &Path) -> Option<Path> {
    field.starts_with(&"values".into()).then(|| Path(field.0[1..].to_vec()))
}

/// Whether all that its deployer gives it has been looked for.
pub fn is_resolved(object: &Object) -> bool {
    object.is(RELEASE)
}

/// In input order, each followed by its subcharts.
pub fn releases(stream: &Stream) -> Vec<(Object, Release)> {
    let mut all = Vec::new();
    for object in stream.of_kinds_unreviewed(&[&[RELEASE], &KINDS[..]].concat()) {
        let reach = InStream { stream, from: &object };
        for release in reach.releases() {
            let subcharts = umbrella::subcharts(&release, &reach)
                .into_iter()
                .filter(|_| !is_resolved(&object));
            let subcharts: Vec<Release> = subcharts.filter_map(|subchart| subchart.release).collect();
            all.extend(
                [release]
                    .into_iter()
                    .chain(subcharts)
                    .map(|release| (object.clone(), release)),
            );
        }
    }
    all
}

/// The fields of their hosts are those of the object.
pub fn unseen_parts(stream: &Stream) -> Vec<(Object, UnseenPart)> {
    let mut parts = Vec::new();
    for object in stream.of_kinds_unreviewed(&[UNSEEN]) {
        let mut part = UnseenPart::deserialize(&object["spec"]).unwrap_or_default();
        for (index, host) in part.hosts.iter_mut().enumerate() {
            host.field = Path::from("spec.hosts").index(index);
        }
        parts.push((object, part));
    }
    for (object, release) in releases(stream).into_iter().filter(|(object, _)| !is_resolved(object)) {
        let mut hosts = named_hosts::in_release(&release, &[]);
        hosts
            .iter_mut()
            .for_each(|host| host.field = release.field_of(&host.field));
        parts.push((object, UnseenPart::of_release(&release, hosts)));
    }
    parts
}

struct InStream<'a> {
    stream: &'a Stream,
    from: &'a Object,
}

impl InStream<'_> {
    fn releases(&self) -> Vec<Release> {
        let object = self.from;
        if object.is(RELEASE) {
            let chart =
                ChartReference::called(object["chart"].text()).pinned(&object["version"], (None, "version".into()));
            let mut release = Release::new(object.name(), object.namespace(), Path::default(), chart);
            release.add("values".into(), ValuesHome::InPlace, object["values"].clone());
            release.unread = object["unread"]
                .texts()
                .map(|message| Problem::new(message).at("unread"))
                .collect();
            return vec![release];
        }
        let orders = match object.is(kinds::APPLICATION_SET) {
            true => argo::orders(object.value(), &"spec.template.spec".into(), self),
            false => orders(object.value(), object.namespace(), self),
        };
        let release = |order| {
            if let Order::Install(release) = order {
                Some(release)
            } else {
                None
            }
        };
        orders.into_iter().filter_map(release).collect()
    }
}

impl DeployerReach for InStream<'_> {
    fn object(&self, kind: Kind, namespace: &str, name: &str) -> Option<(usize, Cow<'_, Value>)> {
        let found = self.stream.find_unreviewed(self.from, kind, namespace, name).found()?;
        Some((found.id.0, Cow::Owned(found.peek().into_owned())))
    }
}
