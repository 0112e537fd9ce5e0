//! Which Ingresses an entry moves, in the groups that one controller merges.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::environments::Environments;
use super::options::Options;
use crate::controllers::classes::{Installations, ServedIngress};
use crate::controllers::nginx::DEFAULT_CLASS;
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::engine::{Context, Environment, Stream};
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Metadata;
use crate::k8s::workload::flags::Flags;
use crate::model::{Id, Object, Purpose};

/// cert-manager makes such an Ingress for the minutes of a challenge, and an export from a cluster may show it.
const SOLVER_LABEL: &str = "acme.cert-manager.io/http01-solver";
/// They say whose address a guard judges. Without them it is the peer's.
const ADDRESS_SETTINGS: [&str; 3] = ["use-forwarded-headers", "enable-real-ip", "forwarded-for-header"];

/// The Ingresses of one class in one environment. They merge, and will share a Gateway.
pub struct ClassGroup<'s> {
    pub class: Class<'s>,
    pub environment: Environment,
    pub settings: NginxSettings,
    pub flags: Option<&'s Flags>,
    /// The first that is not left out. Findings about the whole group point at it.
    pub first: &'s Object,
    pub members: BTreeMap<Id, GroupMember<'s>>,
    /// The other classes that the entry would put on the same Gateway.
    pub rival_classes: Vec<&'s str>,
    /// The cluster has ingress-nginx for another class too, so this one's Gateway is named for it.
    pub is_one_of_several: bool,
    /// A member that is served under other settings than `first`.
    pub served_otherwise: Option<&'s Object>,
}

#[derive(Clone, Copy)]
pub struct Class<'s> {
    /// Empty for the Ingresses that name none, and show no sign of any.
    pub name: &'s str,
    pub vendor: Vendor,
    /// The input shows the vendor, which is otherwise told from names.
    pub is_certain: bool,
}

pub struct GroupMember<'s> {
    pub served: &'s ServedIngress,
    /// Why it must stay, where that is no fault of its own: the target leaves it out, say.
    pub left_out: Option<&'static str>,
}

impl ClassGroup<'_> {
    pub fn is_nginx(&self) -> bool {
        self.class.vendor == Vendor::Nginx
    }

    pub fn member(&self, ingress: &Object) -> &GroupMember<'_> {
        &self.members[&ingress.id]
    }
}

#[derive(Default)]
pub struct Selection<'s> {
    pub groups: Vec<ClassGroup<'s>>,
    /// The Ingresses of other classes.
    pub passed_over: Vec<&'s Object>,
    /// Whether the entry names any Ingress, be it one that it may not change.
    pub has_match: bool,
}

pub fn select<'s>(
    cx: &Context,
    options: &Options,
    installed: &'s Installations,
    all: &'s [ServedIngress],
    environments: &Environments,
) -> Selection<'s> {
    let mut by_environment = BTreeMap::<Environment, Vec<&ServedIngress>>::new();
    for served in all
        .iter()
        .filter(|served| !Metadata::of(&served.ingress).labels().contains_key(SOLVER_LABEL))
    {
        by_environment
            .entry(environments.of(cx.stream, &served.ingress))
            .or_default()
            .push(served);
    }
    let mut selection = Selection::default();
    for (environment, ingresses) in by_environment {
        let classes: Vec<(Class, Vec<GroupMember>)> = by_class(installed, ingresses)
            .into_iter()
            .map(|(class, all)| {
                (
                    class,
                    all.into_iter()
                        .map(|served| selection.judge(cx, options, class, served))
                        .collect(),
                )
            })
            .collect();
        let moves = |(_, members): &&(Class, Vec<GroupMember>)| members.iter().any(|member| member.left_out.is_none());
        let mut chosen: Vec<&(Class, Vec<GroupMember>)> = classes.iter().filter(moves).collect();
        // Those with no class are a group only if there is no other for them to join.
        if chosen.len() > 1 {
            chosen.retain(|(class, _)| !class.name.is_empty());
        }
        let without_class = classes
            .iter()
            .filter(|(class, _)| class.name.is_empty())
            .flat_map(|(_, members)| members);
        for (class, own) in &chosen {
            let copy = |member: &GroupMember<'s>| (member.served.ingress.id, GroupMember { ..*member });
            let members: BTreeMap<Id, GroupMember> = own.iter().chain(without_class.clone()).map(copy).collect();
            let moving = || {
                members
                    .values()
                    .filter(|member| member.left_out.is_none())
                    .map(|member| member.served)
            };
            let Some(first) = moving().next() else { continue };
            // One that states the class leads to its controller most surely.
            let stating = || {
                own.iter()
                    .map(|member| member.served)
                    .filter(|served| !served.class_name().is_empty())
            };
            let example = stating()
                .find(|served| served.is_certain)
                .or(stating().next())
                .unwrap_or(first);
            let mut settings = NginxSettings::default();
            let mut served_otherwise = None;
            if class.vendor == Vendor::Nginx {
                settings = NginxSettings::find(cx.stream, installed, example);
                served_otherwise = find_served_otherwise(cx.stream, installed, example, &settings, own);
            }
            // Classes of one controller merge, but one of them may still be meant for other clients.
            let mut names: BTreeSet<&str> = moving()
                .map(ServedIngress::class_name)
                .filter(|name| !name.is_empty())
                .collect();
            let name = names.first().copied().unwrap_or(class.name);
            let others = chosen
                .iter()
                .map(|(other, _)| other.name)
                .filter(|other| *other != class.name);
            let has_own_gateway = cx.stream.cluster.is_some() && options.gateway.is_none();
            let of_nginx = classes
                .iter()
                .filter(|(other, _)| other.vendor == Vendor::Nginx && !other.name.is_empty());
            let is_one_of_several =
                has_own_gateway && (chosen.len() > 1 || of_nginx.count() > 1 || installed.nginx_classes().len() > 1);
            names.extend(others.filter(|_| !has_own_gateway));
            selection.groups.push(ClassGroup {
                class: Class { name, ..*class },
                environment,
                settings: with_options(settings, options),
                flags: example
                    .controller
                    .map(|position| &installed.controllers[position].flags),
                first: &first.ingress,
                rival_classes: names.into_iter().filter(|other| *other != name).collect(),
                is_one_of_several,
                served_otherwise,
                members,
            });
        }
    }
    selection
}

impl<'s> Selection<'s> {
    fn judge(&mut self, cx: &Context, options: &Options, class: Class, served: &'s ServedIngress) -> GroupMember<'s> {
        let ingress = &served.ingress;
        let own_class = if served.class_name().is_empty() {
            class.name
        } else {
            served.class_name()
        };
        let is_in_class = options.ingress_class.as_ref().is_none_or(|name| name == own_class);
        let is_named = is_in_class
            && match &options.target {
                Some(target) => target.selects(ingress, cx),
                None => class.vendor == Vendor::Nginx || options.ingress_class.is_some(),
            };
        self.has_match |= is_named;
        if !is_named && ingress.purpose == Purpose::Manifest {
            self.passed_over.push(ingress);
        }
        let left_out = if ingress.purpose != Purpose::Manifest {
            Some("is excluded, or built apart")
        } else if !cx.may_edit(ingress) {
            Some("has a skip annotation or comment")
        } else if !is_named && class.name.is_empty() {
            Some("names no class, and no target names it")
        } else if !is_in_class {
            Some("has another class of the same controller")
        } else {
            (!is_named).then_some("is not in the target")
        };
        GroupMember { served, left_out }
    }
}

/// An Ingress with no class that shows signs of ingress-nginx joins the class of that, if there is just one.
fn by_class<'s>(
    installed: &Installations,
    ingresses: Vec<&'s ServedIngress>,
) -> Vec<(Class<'s>, Vec<&'s ServedIngress>)> {
    let (with_signs, others): (Vec<_>, Vec<_>) = ingresses
        .into_iter()
        .partition(|served| served.class_name().is_empty() && served.vendor == Vendor::Nginx);
    let mut by_name = BTreeMap::<&str, Vec<&ServedIngress>>::new();
    for served in others {
        by_name.entry(served.class_name()).or_default().push(served);
    }
    let mut by_name = merge_classes_of_one_controller(installed, by_name);
    if !with_signs.is_empty() {
        let of_nginx: BTreeSet<&str> = by_name
            .iter()
            .filter(|(name, members)| class_of(name, members).vendor == Vendor::Nginx)
            .map(|(name, _)| *name)
            .collect();
        let name = of_nginx
            .first()
            .filter(|_| of_nginx.len() == 1)
            .copied()
            .unwrap_or(DEFAULT_CLASS);
        by_name.entry(name).or_default().extend(with_signs);
    }
    by_name
        .into_iter()
        .map(|(name, members)| (class_of(name, &members), members))
        .collect()
}

type ByClass<'s> = BTreeMap<&'s str, Vec<&'s ServedIngress>>;

/// One ingress-nginx merges all the classes that it serves, so they count as the first of them.
fn merge_classes_of_one_controller<'s>(installed: &Installations, by_name: ByClass<'s>) -> ByClass<'s> {
    let mut merged = ByClass::new();
    let mut first_class = HashMap::new();
    for (name, members) in by_name {
        let controllers: Vec<_> = members
            .iter()
            .flat_map(|served| installed.signs_of_nginx(served))
            .collect();
        let first = controllers
            .iter()
            .find_map(|sign| first_class.get(sign).copied())
            .unwrap_or(name);
        first_class.extend(controllers.into_iter().map(|sign| (sign, first)));
        merged.entry(first).or_default().extend(members);
    }
    merged
}

/// Where the vendor is told from names and annotations, one Ingress with a sign of ingress-nginx speaks for its class.
fn class_of<'s>(name: &'s str, members: &[&ServedIngress]) -> Class<'s> {
    let certain = members.iter().find(|served| served.is_certain);
    let vendor = match certain {
        Some(served) => served.vendor,
        None if members
            .iter()
            .any(|served| matches!(served.vendor, Vendor::Nginx | Vendor::F5)) =>
        {
            Vendor::Nginx
        }
        None => members[0].vendor,
    };
    Class {
        name,
        vendor,
        is_certain: certain.is_some(),
    }
}

fn find_served_otherwise<'s>(
    stream: &Stream,
    installed: &Installations,
    example: &'s ServedIngress,
    settings: &NginxSettings,
    members: &[GroupMember<'s>],
) -> Option<&'s Object> {
    if !NginxSettings::may_vary(stream, installed) {
        return None;
    }
    let mut seen = HashSet::new();
    let of_the_class = members
        .iter()
        .map(|member| member.served)
        .filter(|served| served.class_name() == example.class_name());
    let is_new = |served: &&ServedIngress| seen.insert((served.controller, stream.folders_of(&served.ingress)));
    let differs = |served: &&ServedIngress| {
        let own = NginxSettings::find(stream, installed, served);
        own.values != settings.values || own.flag("watch-namespace") != settings.flag("watch-namespace")
    };
    let other = of_the_class.filter(is_new).find(differs);
    other.map(|served| &served.ingress)
}

fn with_options(mut settings: NginxSettings, options: &Options) -> NginxSettings {
    settings
        .values
        .retain(|key, _| !(ADDRESS_SETTINGS.contains(&key.as_str()) && options.drops(key)));
    let given = options.default_certificate.as_deref().and_then(NamespacedName::parse);
    settings.default_certificate = given.or(settings.default_certificate);
    settings
}
