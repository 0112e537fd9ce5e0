//! Keeps a controller serving the same Ingresses, under a lock of its own, when it goes from 0.x to 1.x.

use super::upgrade::{NewFlag, Upgrade};
use crate::controllers::controller::Controller;
use crate::controllers::nginx::{DEFAULT_CLASS, facts};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::IngressClass;
use crate::model::{Finding, Object, Severity, code};

const DEFAULT_LOCK: &str = "ingress-controller-leader";
const RECREATE: &str = "spec.controller cannot be changed: delete this IngressClass and create it \
                        with the --controller-class value of the controller that should serve it";

fn lock(controller: &Controller) -> &str {
    controller.flags.value("election-id").unwrap_or(DEFAULT_LOCK)
}

/// The flags to add. `all` are the input's ingress-nginx controllers as they were before any upgrade.
pub fn keep_served(stream: &Stream, upgrade: &Upgrade, all: &[Controller]) -> (Vec<NewFlag>, Vec<Finding>) {
    if !upgrade.crosses(facts().since.ingress_v1) {
        return (Vec::new(), Vec::new());
    }
    let controller = &upgrade.controller;
    let class = controller.class_name().unwrap_or(DEFAULT_CLASS);
    let is_related = |object: &Object| stream.are_related(&controller.workload, object);
    let others = all
        .iter()
        .filter(|other| other.class_name() != Some(class) && is_related(&other.workload))
        .collect();
    let mut served = stream.of_kinds(&[kinds::INGRESS_CLASS]);
    served.retain(|found| controller.serves_class(found) && is_related(found));
    let (own, foreign) = served.into_iter().partition(|found| found.name() == class);

    let classes = ClassUpgrade {
        upgrade,
        class,
        others,
        own,
        foreign,
    };
    let (flags, findings) = if class == DEFAULT_CLASS {
        classes.with_default_class()
    } else {
        classes.with_own_class()
    };
    (classes.own_lock().into_iter().chain(flags).collect(), findings)
}

/// 0.x knew its IngressClass by name; 1.x serves every class that has its controller string.
struct ClassUpgrade<'a> {
    upgrade: &'a Upgrade,
    class: &'a str,
    /// Controllers with another class.
    others: Vec<&'a Controller>,
    /// The IngressClasses with its controller string: those of its name, and the others.
    own: Vec<Object>,
    foreign: Vec<Object>,
}

impl ClassUpgrade<'_> {
    /// 0.x put the class in the lock's name. The default class keeps the short name, unless a 1.x holds it already.
    fn own_lock(&self) -> Option<NewFlag> {
        let controller = &self.upgrade.controller;
        let collides = |other: &&Controller| {
            other.workload.namespace() == controller.workload.namespace()
                && lock(other) == lock(controller)
                && (self.class != DEFAULT_CLASS || other.version >= Some(facts().since.ingress_v1))
        };
        self.others
            .iter()
            .any(collides)
            .then(|| NewFlag::new(self.lock_flag(), "gives it a lock of its own, as in 0.x"))
    }

    fn lock_flag(&self) -> String {
        format!("--election-id={}-{}", lock(&self.upgrade.controller), self.class)
    }

    fn with_default_class(&self) -> (Vec<NewFlag>, Vec<Finding>) {
        let controller = &self.upgrade.controller;
        let is_unset = controller.flags.get("watch-ingress-without-class").is_none();
        let flags = is_unset.then(|| {
            NewFlag::new(
                "--watch-ingress-without-class=true",
                "keeps Ingresses with no class served",
            )
        });
        let adopted = |class: &Object| {
            let message = format!(
                "it has the default controller string, so {} starts to serve its Ingresses",
                controller.workload
            );
            class
                .finding(code::NGINX_BEHAVIOUR, IngressClass::of(class).controller(), message)
                .help(RECREATE)
        };
        (flags.into_iter().collect(), self.foreign.iter().map(adopted).collect())
    }

    fn with_own_class(&self) -> (Vec<NewFlag>, Vec<Finding>) {
        let upgrade = self.upgrade;
        let controller = &upgrade.controller;
        if controller.flags.get("controller-class").is_some() {
            return (Vec::new(), Vec::new());
        }
        let distinct = format!(
            "--controller-class={}-{}",
            controller.class_controller().unwrap_or_default(),
            self.class
        );
        if self.others.is_empty() && self.foreign.is_empty() {
            let message =
                "1.x tells controllers apart by --controller-class and --election-id, no longer by --ingress-class";
            let help = format!(
                "if the cluster runs another ingress-nginx, add {distinct} and {}",
                self.lock_flag()
            );
            let note = upgrade
                .finding(code::NGINX_BEHAVIOUR, upgrade.container().args(), message)
                .help(help)
                .with_severity(Severity::Note);
            return (Vec::new(), vec![note]);
        }
        let apart = NewFlag::new(&distinct, "keeps it from serving other controllers' classes");
        let Some(own) = self.own.first() else {
            return (vec![apart], Vec::new());
        };
        let message = format!(
            "{} now runs with {distinct}, and this class still has the default string",
            controller.workload
        );
        let finding = own
            .finding(code::NGINX_BEHAVIOUR, IngressClass::of(own).controller(), message)
            .help(RECREATE);
        let by_name = (upgrade.to >= facts().since.class_by_name)
            .then(|| NewFlag::new("--ingress-class-by-name=true", "keeps its own IngressClass served"));
        ([apart].into_iter().chain(by_name).collect(), vec![finding])
    }
}
