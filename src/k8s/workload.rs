//! Pod templates, and the workloads behind a Service.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::kinds;
use crate::model::{Fields, Group, Id, Object, Path, Stream};

pub fn template_path(workload: &Object) -> Path {
    if workload.kind() == "Pod" { Path::default() } else { "spec.template".into() }
}

pub fn template(workload: &Object) -> &Value {
    if workload.kind() == "Pod" { workload.value() } else { &workload["spec"]["template"] }
}

pub fn pod(workload: &Object) -> &Value {
    &template(workload)["spec"]
}

pub fn pod_labels(workload: &Object) -> &Value {
    &template(workload)["metadata"]["labels"]
}

pub fn containers(workload: &Object) -> &[Value] {
    pod(workload)["containers"].items()
}

pub fn container_path(workload: &Object, index: usize) -> Path {
    template_path(workload).at("spec.containers").index(index)
}

/// The reference to the object whose controller made this one, as an export from a cluster shows it.
pub fn controlling_owner(workload: &Object) -> Option<&Value> {
    workload["metadata"]["ownerReferences"].items().iter().find(|owner| owner["controller"] == true)
}

/// Whether a Service with this spec sends traffic to nodes that drop it unless they run a pod.
/// A cloud balancer alone does not: it probes the health-check port and skips those nodes.
pub fn needs_a_pod_on_every_node(spec: &Value) -> bool {
    spec["externalTrafficPolicy"] == "Local" && (spec["type"] == "NodePort" || !spec["externalIPs"].items().is_empty())
}

pub fn has_labels(labels: &Value, wanted: &Value) -> bool {
    wanted.fields().all(|(key, value)| labels.get(key) == Some(value))
}

/// Objects by namespace and label, so that a selector need not look at all of them.
pub struct LabelIndex {
    labels_of: fn(&Object) -> &Value,
    by_label: HashMap<String, Group>,
}

/// One for each label in the object's namespace, and one for the namespace alone.
fn index_keys(object: &Object, labels: &Value) -> impl Iterator<Item = String> {
    let namespace = object.namespace();
    labels.fields().map(move |(key, value)| [namespace, key, &value.printed()].join("\0")).chain([namespace.to_owned()])
}

impl LabelIndex {
    pub fn new(stream: &Stream, objects: &[Object], labels_of: fn(&Object) -> &Value) -> Self {
        let mut by_label = HashMap::<String, Group>::new();
        for object in objects {
            for key in index_keys(object, labels_of(object)) {
                by_label.entry(key).or_default().insert(stream, object);
            }
        }
        Self { labels_of, by_label }
    }

    /// The objects that have all these labels, and that belong with `selecting` and are in its namespace.
    pub fn with<'a>(
        &'a self,
        stream: &'a Stream,
        selecting: &'a Object,
        labels: &'a Value,
    ) -> impl Iterator<Item = Object> + 'a {
        let groups = index_keys(selecting, labels).map(|key| self.by_label.get(&key));
        let rarest = groups.min_by_key(|group| group.map(Group::len)).flatten();
        let candidates = rarest.into_iter().flat_map(|group| group.related(stream, selecting));
        candidates.filter(move |object| has_labels((self.labels_of)(object), labels))
    }
}

/// The workloads that one selector picks.
#[derive(Default)]
pub struct Selection {
    pub workloads: Vec<Object>,
    pub has_daemon_set: bool,
    /// The name and protocol of each port that any of them declares.
    pub named_ports: HashSet<(String, String)>,
    /// Some container may come from elsewhere, as with sidecar injection.
    pub may_gain_ports: bool,
}

impl Selection {
    fn add(&mut self, workload: &Object) {
        let all = containers(workload).iter().chain(pod(workload)["initContainers"].items());
        let ports = all.flat_map(|container| container["ports"].items());
        self.named_ports.extend(ports.map(|port| (port["name"].text().to_owned(), protocol(port).to_owned())));

        let metadata = &template(workload)["metadata"];
        let mut keys = metadata["annotations"].fields().chain(metadata["labels"].fields()).map(|(key, _)| key);
        self.may_gain_ports |= keys.any(|key| key.contains("inject") || key.contains("dapr.io"));
        self.has_daemon_set |= workload.is(kinds::DAEMON_SET);
        self.workloads.push(workload.clone());
    }
}

/// The selector with its namespace, the Service's place, and the Service itself if it has namesakes.
type SelectionKey = (String, usize, Option<Id>);

pub struct Pods {
    pub index: LabelIndex,
    /// Many Services may share a selector that picks many workloads.
    selections: RefCell<HashMap<SelectionKey, Rc<Selection>>>,
}

pub fn protocol(port: &Value) -> &str {
    port["protocol"].as_str().unwrap_or("TCP")
}

impl Pods {
    pub fn new(stream: &Stream) -> Self {
        Self {
            index: LabelIndex::new(stream, &stream.of_kinds(kinds::WORKLOADS), pod_labels),
            selections: RefCell::default(),
        }
    }

    pub fn behind(&self, stream: &Stream, service: &Object) -> Rc<Selection> {
        let selector = &service["spec"]["selector"];
        if selector.fields().next().is_none() || service["spec"]["type"] == "ExternalName" {
            return Rc::default();
        }
        let namesake = stream.has_namesake(service).then_some(service.id);
        let key = (format!("{} {selector}", service.namespace()), service.place, namesake);
        let select = || {
            let mut selection = Selection::default();
            self.index.with(stream, service, selector).for_each(|workload| selection.add(&workload));
            Rc::new(selection)
        };
        self.selections.borrow_mut().entry(key).or_insert_with(select).clone()
    }
}
