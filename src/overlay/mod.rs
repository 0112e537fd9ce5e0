//! The overlays, in the one order in which they run.

mod api_versions;
mod azure_vmtype;
mod daemonset;
mod damage;
mod gateway_api;
mod ingress_class;
mod ingress_gce;
mod ingress_nginx;
mod ingress_v1;
mod istio_canary;
mod istio_operator;
pub mod options;
mod patch;
mod rbac;
pub mod review;
mod traffic_path;
mod ytt;

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::engine::{Arrival, Context, Inventory, Place, RunSettings, Stream, Task};
use crate::k8s::rbac::account;
use crate::k8s::validity;
use crate::model::{Finding, Id, Kind, Object, Path, code, loose_file};
use crate::patch::source::Loader;
use crate::schema;
use damage::Damage;

/// The order is fixed here, because kustomize sorts a config's keys.
pub const OVERLAYS: &[Registered] = &[
    // Finish rendering: Istio's targets use the rendered kinds.
    register::<istio_operator::Options>(),
    // Migrate, so that later overlays need only know current APIs.
    register::<api_versions::Options>(),
    register::<ingress_v1::Options>(),
    // Reshape.
    register::<ingress_nginx::Options>(),
    register::<ingress_gce::Options>(),
    register::<azure_vmtype::Options>(),
    register::<daemonset::Options>(),
    register::<istio_canary::Options>(),
    // The user's edits, which see the same kinds on a first run and a second.
    register::<ytt::Options>(),
    register::<patch::Options>(),
    // Derive from the result.
    register::<ingress_class::Options>(),
    register::<gateway_api::Options>(),
    register::<rbac::Options>(),
    // Check.
    register::<traffic_path::Options>(),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    OVERLAYS.iter().map(|overlay| overlay.name)
}

/// What can be skipped or explained: the overlays, then the finding codes.
pub fn names_and_codes() -> impl Iterator<Item = &'static str> {
    names().chain(code::ALL.iter().map(|code| code.name))
}

/// An overlay, implemented by the type of one of its config entries.
pub trait Overlay: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &'static str;
    /// Its page under docs/overlays/, which `--explain` prints.
    const MANUAL: &'static str;
    /// Runs unasked, with no entries. Any other overlay has one entry at least.
    const IS_AUTOMATIC: bool = false;
    /// Applies the user's own edits, which may be just what mends a mistyped field.
    const RUNS_USER_EDITS: bool = false;
    /// Moves each object to a newer API by itself, on no evidence from the others.
    const IS_MIGRATION: bool = false;
    /// Supplies what the configured overlays' results cannot run without, so those must not be made alone.
    const COMPLETES_OTHERS: bool = false;
    /// How much of a repository it must see at once.
    const SCOPE: Scope = Scope::Build;
    /// What other overlays may leave to this one.
    const TASK: Option<Task> = None;
    /// Every kind that it looks up. A mistyped field in one of them is reported.
    const READS: &'static [Kind] = &[];

    /// Checks one entry and loads its files, before any manifest is touched.
    /// The finding's field is the option at fault.
    fn prepare(&mut self, _loader: &Loader) -> Result<(), Finding> {
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context);

    /// Sums up a whole run from what its streams counted. In a repository, `run` is called once for each build or cluster.
    fn conclude(_: &Inventory) -> Vec<Finding> {
        Vec::new()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// One build or render is enough.
    Build,
    /// It checks a whole cluster, and changes nothing.
    ChecksCluster,
    /// It moves the hosts of a whole cluster.
    MovesHosts,
}

/// An overlay with its checked entries.
pub type Configured = Arc<dyn Fn(&mut Context) + Send + Sync>;

type Configure = fn(&[(Path, Value)], &Loader) -> Result<Configured, Finding>;

pub struct Registered {
    pub name: &'static str,
    pub manual: &'static str,
    pub is_automatic: bool,
    pub runs_user_edits: bool,
    pub is_migration: bool,
    pub completes_others: bool,
    pub scope: Scope,
    pub task: Option<Task>,
    reads: &'static [Kind],
    pub schema: fn() -> Value,
    /// Takes each entry with its path in the config.
    pub configure: Configure,
    conclude: fn(&Inventory) -> Vec<Finding>,
}

impl Registered {
    pub fn reads_loose_files(&self) -> bool {
        self.reads.contains(&loose_file::KIND)
    }
}

const fn register<O: Overlay>() -> Registered {
    Registered {
        name: O::NAME,
        manual: O::MANUAL,
        is_automatic: O::IS_AUTOMATIC,
        runs_user_edits: O::RUNS_USER_EDITS,
        is_migration: O::IS_MIGRATION,
        completes_others: O::COMPLETES_OTHERS,
        scope: O::SCOPE,
        task: O::TASK,
        reads: O::READS,
        schema: options::schema::<O>,
        configure: configure::<O>,
        conclude: O::conclude,
    }
}

fn configure<O: Overlay>(entries: &[(Path, Value)], loader: &Loader) -> Result<Configured, Finding> {
    let check = |(path, value): &(Path, Value)| {
        let prepared = options::deserialize::<O>(value).and_then(|mut entry| entry.prepare(loader).map(|()| entry));
        prepared.map_err(|mut finding| {
            finding.overlay = Some(O::NAME);
            finding.field = path.join(&finding.field.0);
            finding
        })
    };
    let entries: Vec<O> = entries.iter().map(check).collect::<Result<_, _>>()?;
    Ok(Arc::new(move |cx| O::run(&entries, cx)))
}

/// The names of the kinds that any of the overlays looks up.
pub fn kinds_read(overlays: impl Iterator<Item = &'static Registered>) -> HashSet<&'static str> {
    overlays
        .flat_map(|overlay| overlay.reads)
        .map(|kind| kind.name)
        .collect()
}

/// The stream for the overlays. Without `namespace`, that of objects which state none is inferred.
pub fn stream_of(objects: Vec<Arrival>, places: &[Place], namespace: Option<&str>) -> Stream {
    let namespace = namespace
        .map(str::to_owned)
        .or_else(|| account::infer_namespace(&objects));
    Stream::new(objects, places, namespace.as_deref(), schema::is_cluster_scoped)
}

/// `is_withheld` says which objects an overlay must leave as they are.
pub fn run_all<'s>(
    steps: impl Iterator<Item = &'s (&'static Registered, Configured)>,
    plan: &RunSettings,
    stream: &mut Stream,
    is_withheld: &(dyn Fn(&Registered, Id) -> bool + Sync),
) -> (Vec<Finding>, Inventory) {
    let steps: Vec<_> = steps.collect();
    let read = kinds_read(steps.iter().map(|(overlay, _)| *overlay));
    let mut damage = Damage::new(stream);
    let (mut findings, mut inventory) = (Vec::new(), Inventory::default());
    loop {
        for (overlay, step) in &steps {
            stream.declared_kinds = Some(overlay.reads);
            step(&mut Context {
                stream,
                findings: &mut findings,
                inventory: &mut inventory,
                plan,
                overlay: overlay.name,
                precheck: if overlay.runs_user_edits {
                    |_: &Object| Ok(())
                } else {
                    validity::check_types
                },
                postcheck: &|before, after| damage.objection(before, after, plan),
                is_sound: schema::is_sound,
                is_withheld: &|id| is_withheld(overlay, id),
            });
        }
        stream.declared_kinds = None;
        if !damage.survey(stream, plan) {
            break;
        }
        stream.revert();
        (findings, inventory) = Default::default();
    }
    review::run(stream, &read, plan.kube_version, &mut findings);
    (findings, inventory)
}

/// Adds the findings with which the overlays sum a run up.
pub fn conclude(inventory: &Inventory, findings: &mut Vec<Finding>) {
    for overlay in OVERLAYS {
        for mut finding in (overlay.conclude)(inventory) {
            finding.overlay = Some(overlay.name);
            findings.push(finding);
        }
    }
}

pub fn named(name: &str) -> Option<&'static Registered> {
    OVERLAYS.iter().find(|overlay| overlay.name == name)
}
