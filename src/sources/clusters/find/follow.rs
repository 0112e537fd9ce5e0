//! Follows each entry point through its deployers, as their controllers would.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use super::ClusterSearch;
use super::entries::{EntryKind, EntryPoint};
use super::group::FollowedEntries;
use super::install::PendingRelease;
use super::known::{Around, KnownObjects};
use super::label::{self, StartedEntry};
use super::repository::RepositoryFiles;
use crate::controllers::controller::NGINX;
use crate::controllers::nginx::settings::is_called_like_controllers;
use crate::deployers::{
    self, FolderOrder, Order, TargetCluster, Variables, application_set, helmfile, lingering, named_hosts,
};
use crate::engine::Hold;
use crate::k8s::kinds;
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Finding, Header, ObjectName, Problem, Severity, code};
use crate::sources::clusters::part::{FolderPart, Part};
use crate::sources::clusters::site::Site;
use crate::sources::kustomize::TreeLoader;
use crate::sources::kustomize::document::DocumentId;

/// Of deployers that deploy deployers.
const DEEPEST: usize = 32;
const MOST_PARTS: usize = 200_000;

/// A deployer that a part holds.
#[derive(Clone)]
pub struct Deployer {
    pub object: Arc<Value>,
    pub site: Site,
    pub part: usize,
    /// The name of the file that it is written in, or comes of.
    pub file: String,
    pub source: Option<DocumentId>,
    /// None for the cluster that it is in itself.
    pub destination: Option<TargetCluster>,
    /// Why what it deploys may differ from what lbfix makes of it.
    pub doubt: Option<Hold>,
}

impl Deployer {
    /// For a release that is written in a file which is no manifest.
    pub fn of_file(site: Site, file: &str, part: usize) -> Self {
        Self {
            object: Arc::default(),
            site,
            part,
            file: file.to_owned(),
            source: None,
            destination: None,
            doubt: None,
        }
    }

    fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].as_str().unwrap_or("default")
    }
}

pub struct Follower<'a> {
    pub loader: TreeLoader<'a>,
    pub repository: &'a RepositoryFiles<'a>,
    pub search: &'a ClusterSearch<'a>,
    pub parts: Vec<Part>,
    pub known: KnownObjects,
    pub entries: Vec<StartedEntry>,
    labels: Vec<Vec<String>>,
    /// For each file, kustomization's folder and chart's folder that is deployed, the entry points that lead to it.
    reached: HashMap<String, HashSet<usize>>,
    /// The deployers that each entry point has met in each cluster.
    met: HashSet<(usize, Option<TargetCluster>, ObjectName)>,
    /// The same for the Applications of sets, each by its name and what it deploys where.
    generated: HashSet<(usize, Option<TargetCluster>, String)>,
    ready: VecDeque<Deployer>,
    /// They lack a ConfigMap, or install a release. Their controllers try again until all else is there.
    waiting: VecDeque<Deployer>,
    pub releases: Vec<PendingRelease>,
    /// Why a folder that no deployer has led to may yet be deployed, and changed on the way.
    pub hidden_deployer: Option<Hold>,
    /// Of all the builds so far.
    pub weight: usize,
}

impl<'a> Follower<'a> {
    pub fn new(
        loader: TreeLoader<'a>,
        repository: &'a RepositoryFiles,
        search: &'a ClusterSearch,
        entries: Vec<EntryPoint>,
    ) -> Self {
        let entries = label::labelled(entries, search.config);
        Self {
            loader,
            repository,
            search,
            parts: Vec::new(),
            known: KnownObjects::default(),
            labels: entries.iter().map(|entry| entry.labels.clone()).collect(),
            entries,
            reached: HashMap::new(),
            met: HashSet::new(),
            generated: HashSet::new(),
            ready: VecDeque::new(),
            waiting: VecDeque::new(),
            releases: Vec::new(),
            hidden_deployer: None,
            weight: 0,
        }
    }

    pub fn finish(mut self) -> (TreeLoader<'a>, FollowedEntries) {
        for part in self
            .parts
            .iter_mut()
            .filter(|part| part.parent.is_none() && part.folder().is_some())
        {
            part.doubt.clone_from(&self.hidden_deployer);
        }
        let followed = FollowedEntries {
            entries: self.entries,
            parts: self.parts,
            reached: self.reached,
            holders: self.known.sites,
        };
        (self.loader, followed)
    }

    /// An entry point is started only if none before it has deployed it.
    pub fn follow_all(&mut self) {
        let wave = |entry: &EntryPoint| match entry.kind {
            EntryKind::Chart(_) => 2,
            EntryKind::Values | EntryKind::Unread => 3,
            _ => u8::from(entry.is_within_another),
        };
        for number in 0..=3 {
            for entry in 0..self.entries.len() {
                let point = &self.entries[entry].point;
                if wave(point) == number && !self.reached.contains_key(point.deployed_path()) {
                    self.start(entry);
                }
            }
            self.drain();
        }
    }

    fn drain(&mut self) {
        while self.loader.refusal.is_none() {
            if let Some(deployer) = self.ready.pop_front() {
                self.deploy(deployer, true);
            } else if let Some(deployer) = self.waiting.pop_front() {
                self.deploy(deployer, false);
            } else if self.releases.is_empty() {
                break;
            } else {
                self.install_all();
            }
        }
    }

    pub fn around<'s>(&'s self, deployer: &'s Deployer) -> Around<'s> {
        Around {
            known: &self.known,
            parts: &self.parts,
            labels: &self.labels,
            repository: self.repository,
            part: deployer.part,
            file: &deployer.file,
        }
    }

    fn start(&mut self, entry: usize) {
        let point = self.entries[entry].point.clone();
        let part = self.parts.len();
        self.entries[entry].part = Some(part);
        self.parts.push(Part {
            entry,
            is_given: point.is_given,
            ..Part::default()
        });
        let node = match &point.kind {
            EntryKind::Kustomization(node) => Some(*node),
            EntryKind::Manifests => self.loader.manifests(&point.path),
            EntryKind::Helmfile => return self.follow_helmfile(&point.path, part),
            EntryKind::Chart(folder) => return self.install_by_hand(Some(folder), &point.path, part),
            EntryKind::Values => return self.install_by_hand(None, &point.path, part),
            EntryKind::Unread => {
                return self.look_into_unread(&point.path, part, None);
            }
        };
        if let Some(node) = node {
            self.parts[part].name.clone_from(&self.loader.tree.nodes[node].name);
            self.build(
                part,
                FolderPart {
                    node,
                    ..FolderPart::default()
                },
            );
        }
    }

    fn follow_helmfile(&mut self, name: &str, part: usize) {
        let file = Deployer::of_file(Site::File(name.to_owned()), name, part);
        self.entries[self.parts[part].entry].deploys = true;
        for entry in helmfile::entries(name, &self.around(&file)) {
            let destination = entry.cluster;
            self.carry_out(
                entry.order,
                &Deployer {
                    destination,
                    ..file.clone()
                },
            );
        }
    }

    fn deploy(&mut self, deployer: Deployer, may_wait: bool) {
        let object = deployer.object.clone();
        if object["kind"] == kinds::APPLICATION_SET.name {
            return self.deploy_set(&deployer);
        }
        let is_release = object["kind"].text().starts_with("Helm");
        if may_wait && is_release {
            return self.waiting.push_back(deployer);
        }
        let orders = deployers::orders(&object, deployer.namespace(), &self.around(&deployer));
        let lacks_variables = |order: &Order| matches!(order, Order::Apply(order) if self.variables(order, &deployer).is_some_and(|all| all.awaits_config_map()));
        if may_wait && orders.iter().any(lacks_variables) {
            return self.waiting.push_front(deployer);
        }
        let entry = self.parts[deployer.part].entry;
        self.entries[entry].deploys |= !is_release;
        orders.into_iter().for_each(|order| self.carry_out(order, &deployer));
    }

    fn deploy_set(&mut self, set: &Deployer) {
        let generated = application_set::generate(&set.object, &self.around(set));
        for problem in generated.problems {
            self.report(set, code::DEPLOYER_NOT_FOLLOWED, problem);
        }
        let help = "put what the patch does into the template";
        if generated.is_patched {
            self.loader.unexamined.deployer_patches += 1;
            let problem = Problem::new("lbfix does not follow its templatePatch").at("spec.templatePatch");
            self.report(set, code::DEPLOYER_NOT_FOLLOWED, problem.help(help));
        }
        let message = format!(
            "the templatePatch of {} may change what is deployed",
            ObjectName::of(&set.object)
        );
        let holder = &self.parts[set.part];
        for (application, destination) in generated.applications {
            // A chart that is installed by hand and then deploys itself has its sets twice, in two namespaces.
            let order = format!("{} {}", application["metadata"]["name"], application["spec"]);
            let cluster = destination.clone().or(holder.destination.clone());
            if !generated.is_patched && !self.generated.insert((holder.entry, cluster, order)) {
                continue;
            }
            self.ready.push_back(Deployer {
                destination,
                object: Arc::new(application),
                site: Site::Template(Box::new(set.site.clone())),
                doubt: generated
                    .is_patched
                    .then(|| Hold::new("a templatePatch", &message, help)),
                ..set.clone()
            });
        }
    }

    pub fn variables(&self, order: &FolderOrder, deployer: &Deployer) -> Option<Variables> {
        let sources = order.variables.as_ref()?;
        Some(Variables::of(sources, deployer.namespace(), &self.around(deployer)))
    }

    fn carry_out(&mut self, order: Order, deployer: &Deployer) {
        match order {
            Order::Apply(order) => self.apply(&order, deployer),
            Order::Install(release) => self.releases.push(PendingRelease::new(release, deployer.clone())),
            Order::Unknown(problem) => self.report(deployer, code::DEPLOYER_NOT_FOLLOWED, problem),
        }
    }

    pub fn report(&mut self, deployer: &Deployer, code: code::Code, problem: Problem) {
        let severity = problem.severity.unwrap_or(code.severity);
        let mut finding = Finding::new(code, problem.message)
            .help(problem.help)
            .with_severity(severity);
        finding.field = problem.field;
        // Most repositories deploy something from elsewhere, which matters only where every host does.
        let is_told = severity > Severity::Note || code == code::DEPLOYER_CYCLE || self.search.is_about_hosts();
        if is_told && self.is_given(deployer) {
            self.parts[deployer.part]
                .findings
                .push((deployer.site.clone(), finding));
        }
    }

    pub fn is_given(&self, deployer: &Deployer) -> bool {
        self.parts[deployer.part].is_given || self.repository.is_given(&deployer.file)
    }

    pub fn add_part(&mut self, name: String, deployer: &Deployer) -> usize {
        if self.parts.len() == MOST_PARTS {
            let finding = Finding::new(
                code::LIMIT_EXCEEDED,
                "the deployers make more than the limit of 200,000 builds and releases",
            );
            self.loader
                .refusal
                .get_or_insert(finding.help("run lbfix on one part at a time"));
        }
        let parent = &self.parts[deployer.part];
        self.parts.push(Part {
            name,
            entry: parent.entry,
            parent: Some((deployer.part, deployer.source)),
            deployer: deployer.object["metadata"]["name"].text().to_owned(),
            project: deployers::project::project_of(&deployer.object),
            lingering: lingering::under(&deployer.object)
                .or(parent.lingering.filter(|why| *why == lingering::SUSPENDED)),
            doubt: deployer.doubt.clone(),
            destination: deployer.destination.clone().or(parent.destination.clone()),
            is_given: self.is_given(deployer),
            ..Part::default()
        });
        self.parts.len() - 1
    }

    pub fn reach(&mut self, path: &str, part: usize) {
        self.reached
            .entry(path.to_owned())
            .or_default()
            .insert(self.parts[part].entry);
    }

    /// Notes what one object of a part is to the clusters. `holder` says where it is.
    pub fn take_in(&mut self, value: Arc<Value>, holder: Deployer) {
        let header = Header::of(&value);
        self.known.add(&header, &value, &holder.site, holder.part);
        let part = &mut self.parts[holder.part];
        let is_kustomized = matches!(self.entries[part.entry].point.kind, EntryKind::Kustomization(_));
        let is_route = named_hosts::is_route_kind(header.kind());
        let is_workload = kinds::WORKLOADS.iter().any(|&kind| header.is(kind));
        let is_controller = is_workload
            && WorkloadSummary::new(&value)
                .controller
                .is_some_and(|(_, product)| product.name == NGINX);
        let deploys_folder = !deployers::paths(&value).is_empty();
        if is_route || is_controller || deploys_folder || (is_kustomized && header.is(kinds::SERVICE)) {
            part.identities.push(ObjectName::from(&header).to_string());
        }
        if is_controller || (header.is(kinds::CONFIG_MAP) && is_called_like_controllers(header.name())) {
            part.controller_namespaces.push(header.namespace().to_owned());
        }
        part.has_routes |= is_route;
        if header.is(kinds::INGRESS) {
            let hosts = named_hosts::in_manifest(&value).into_iter();
            part.hosts.extend(hosts.map(|host| {
                let site = holder.site.at(&host.field);
                (host, site)
            }));
        }
        if deployers::is_deployer(&header) {
            let destination = deployers::destination(&value);
            self.meet(Deployer {
                object: value,
                destination,
                ..holder
            });
        }
    }

    /// Each deployer is carried out once.
    fn meet(&mut self, deployer: Deployer) {
        let part = &self.parts[deployer.part];
        let mut name = ObjectName::of(&deployer.object);
        name.api_version.clear();
        let ancestors: Vec<(&Part, Option<DocumentId>)> =
            std::iter::successors(Some(part), |part| Some(&self.parts[part.parent?.0]))
                .filter_map(|part| Some((part, part.parent?.1)))
                .collect();
        let is_itself = |(part, source): &(&Part, Option<DocumentId>)| {
            part.name == name.to_string() || (source.is_some() && *source == deployer.source)
        };
        match ancestors.iter().position(is_itself) {
            // So `flux bootstrap` sets a cluster up, and an app of apps often lists itself.
            Some(0) => {}
            None if ancestors.len() < DEEPEST => {
                if self.met.insert((part.entry, part.destination.clone(), name)) {
                    self.ready.push_back(deployer);
                }
            }
            _ => {
                let message = format!(
                    "it is in a cycle of deployers: it leads to {}, which deploys it in turn",
                    part.name
                );
                let help = "lbfix has followed each of them once; if that is not meant, take it out of that folder";
                self.report(
                    &deployer,
                    code::DEPLOYER_CYCLE,
                    Problem::new(message).at("metadata.name").help(help),
                );
            }
        }
    }
}
