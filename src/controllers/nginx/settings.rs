//! The flags and the ConfigMap of the ingress-nginx that serves a class, as far as the input shows them.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::annotations::{self, KeyPurpose, comma_list, is_off};
use super::balancer::{self, BalancerGuard};
use super::chart::ChartRelease;
use super::ports::ForwardedPorts;
use super::{DEFAULT_CLASS, NGINX_PREFIX, facts};
use crate::controllers::classes::{Installations, ServedIngress};
use crate::controllers::controller::{self, Controller};
use crate::deployers::stand_in;
use crate::engine::{Lookup, Stream};
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{ConfigMap, Field, Ingress, IngressClass, Metadata};
use crate::k8s::workload::flags::{Flags, parse_bool};
use crate::model::{Object, Path, Problem, Version};

/// What upstream's manifests and chart call the ConfigMap and the Service.
const USUAL_NAMES: [&str; 2] = ["ingress-nginx-controller", "nginx-configuration"];
const ACME_CHALLENGE: &str = "/.well-known/acme-challenge";
pub const FORWARDED_FOR: &str = "X-Forwarded-For";

#[derive(Clone, Default)]
pub struct NginxSettings {
    /// The workload or the release. None if the controller is not in the input.
    pub installation: Option<Object>,
    /// The object and field that hold `values`. None if they are not in the input.
    pub holder: Option<(Object, Path)>,
    pub values: BTreeMap<String, String>,
    /// None if the controller is not in the input.
    pub flags: Option<Flags>,
    /// A release's other values may hold more than `flags`.
    pub has_unseen_flags: bool,
    pub version: Option<Version>,
    /// The value of the class annotation that it serves, if that is known.
    pub class_annotation: Option<String>,
    /// Whether it gets the Ingresses that name no class, if that is known.
    pub takes_classless: Option<bool>,
    /// The response and request headers that a chart's values give in place.
    pub inline_headers: [Vec<(String, String)>; 2],
    pub default_certificate: Option<NamespacedName>,
    pub balancer_guards: Vec<BalancerGuard>,
    pub ports: ForwardedPorts,
    /// Settings that the controller has and the input lacks, at the object that points to them.
    pub unseen: Option<(Object, Problem)>,
    /// Another holder of settings that may be this controller's, with a guard in which it differs.
    pub rival: Option<(Object, String)>,
}

impl NginxSettings {
    /// Those that the Ingress is served under. `served` stands for all the Ingresses of its class.
    pub fn find(stream: &Stream, installed: &Installations, served: &ServedIngress) -> Self {
        let ingress = &served.ingress;
        let mut candidates = candidates(stream, installed, served);
        candidates.sort_by_key(|(source, _)| stream.distance(ingress, source));
        let mut candidates = candidates.into_iter();
        let Some((source, mut settings)) = candidates.next() else {
            return Self::unseen_for(stream, installed, ingress);
        };
        for (other_source, other) in candidates.filter(|(other, _)| !stream.are_in_folders_apart(ingress, other)) {
            let key = settings.guard_that_differs(&other);
            settings.rival = settings.rival.take().or(key.map(|key| (other_source, key)));
        }
        if settings.flags.is_none() {
            settings.balancer_guards = balancer::of_lookalikes(stream, installed, ingress, Some(source.namespace()));
        }
        settings.default_certificate = settings.flag("default-ssl-certificate").and_then(NamespacedName::parse);
        settings
    }

    /// Whether the input has more than one set of settings to choose from.
    pub fn may_vary(stream: &Stream, installed: &Installations) -> bool {
        let controllers = installed
            .controllers
            .iter()
            .filter(|one| one.is(controller::NGINX))
            .count();
        let config_maps = installed
            .config_maps(stream)
            .iter()
            .filter(|config| looks_like_controllers(config));
        controllers + installed.releases.len() > 1 || config_maps.count() > 1
    }

    fn unseen_for(stream: &Stream, installed: &Installations, ingress: &Object) -> Self {
        let view = Ingress::of(ingress);
        let problem =
            Problem::new("the controller's settings are not in the input").at(view.class().unwrap_or(view.spec()));
        let help = "add its manifests, its HelmRelease or its Application to the paths, or what \
                    `kubectl get deployment,service,configmap -n ingress-nginx -o yaml` prints";
        Self {
            unseen: Some((ingress.clone(), problem.help(help))),
            balancer_guards: balancer::of_lookalikes(stream, installed, ingress, None),
            ..Self::default()
        }
    }

    fn of_config_map(config: &Object) -> Self {
        let data = ConfigMap::of(config).data();
        Self {
            holder: Some((config.clone(), data.path())),
            values: data.pairs().collect(),
            ..Self::default()
        }
    }

    /// One for each ConfigMap that `--configmap` may mean.
    fn of_controller(stream: &Stream, installed: &Installations, controller: &Controller) -> Vec<(Object, Self)> {
        let workload = &controller.workload;
        let named = controller.flags.non_empty("configmap");
        let configs = match controller.config_map(stream) {
            Some(Lookup::Found(config)) => vec![config],
            _ => {
                let may_be_it = |config: &&Object| named.is_some_and(|named| is_named(named, config));
                installed
                    .config_maps(stream)
                    .iter()
                    .filter(may_be_it)
                    .cloned()
                    .collect()
            }
        };
        let mut all: Vec<(Object, Self)> = configs
            .iter()
            .map(|config| (config.clone(), Self::of_config_map(config)))
            .collect();
        if all.is_empty() {
            let unseen = named.map(|named| {
                (
                    workload.clone(),
                    missing_config_map(named).at(controller.container().args()),
                )
            });
            all.push((
                workload.clone(),
                Self {
                    unseen,
                    ..Self::default()
                },
            ));
        }

        let mut classes = installed
            .classes
            .iter()
            .filter(|class| controller.serves_class(class))
            .peekable();
        let has_class = classes.peek().is_some();
        let takes_classless = controller.flags.is_on("watch-ingress-without-class") == Some(true)
            || classes.any(|class| IngressClass::of(class).is_default())
            || (controller.version.is_some()
                && !super::is_v1(controller)
                && controller.class_name() == Some(DEFAULT_CLASS));
        let is_known = takes_classless || (has_class && super::is_v1(controller));
        for (_, settings) in &mut all {
            settings.installation = Some(workload.clone());
            settings.flags = Some(controller.flags.clone());
            settings.version = controller.version;
            settings.class_annotation = controller.class_name().map(str::to_owned);
            settings.takes_classless = is_known.then_some(takes_classless);
            settings.balancer_guards = balancer::of_workload(stream, installed, workload);
            settings.ports = ForwardedPorts::of_controller(stream, installed, controller);
        }
        all
    }

    fn of_release(release: &ChartRelease) -> Self {
        let values = release.values();
        let unseen = release.other_values.as_ref().map(|field| {
            let problem = Problem::new(
                match release.why_unread().filter(|_| stand_in::is_resolved(&release.object)) {
                    Some(why) => format!("not all of the controller's settings are read, as {why}"),
                    None => {
                        "the controller's settings are not read from the values or patches that this names".to_owned()
                    }
                },
            );
            let help = "add the controller's ConfigMap as Helm renders it, or put `controller.config` into the release";
            (release.object.clone(), problem.at(field).help(help))
        });
        let unseen = mistyped_values(release).or(unseen);
        let mut config: BTreeMap<String, String> = values.map(&["config"]).pairs().collect();
        if values.of_controller(&["allowSnippetAnnotations"]).is_true() {
            config
                .entry("allow-snippet-annotations".to_owned())
                .or_insert("true".to_owned());
        }
        let (takes_classless, flags) = (release.takes_classless(), release.flags());
        let is_known = takes_classless || (unseen.is_none() && release.version >= Some(facts().since.ingress_v1));
        Self {
            holder: Some((release.object.clone(), release.field_of(&"controller.config".into()))),
            installation: Some(release.object.clone()),
            values: config,
            flags: Some(flags),
            version: release.version,
            takes_classless: is_known.then_some(takes_classless),
            inline_headers: ["addHeaders", "proxySetHeaders"].map(|key| values.map(&[key]).pairs().collect()),
            balancer_guards: balancer::of_release(release),
            ports: ForwardedPorts::of_release(release),
            has_unseen_flags: unseen.is_some(),
            unseen,
            ..Self::default()
        }
    }

    /// A release's own values are not all if a flag names another ConfigMap, or if it has further values. Then there is
    /// one for each ConfigMap of the input that may be the controller's.
    fn with_config_maps(
        mut self,
        stream: &Stream,
        installed: &Installations,
        release: &ChartRelease,
    ) -> Vec<(Object, Self)> {
        let named = self.flag("configmap").map(str::to_owned);
        let may_be_its = |config: &&Object| match &named {
            Some(named) => is_named(named, config),
            None => {
                release.other_values.is_some()
                    && looks_like_controllers(config)
                    && stream.are_related(config, &release.object)
            }
        };
        let with_its_values = |config: &Object| {
            let Self { holder, values, .. } = Self::of_config_map(config);
            (
                config.clone(),
                Self {
                    holder,
                    values,
                    unseen: None,
                    has_unseen_flags: release.other_values.is_some(),
                    ..self.clone()
                },
            )
        };
        let all: Vec<(Object, Self)> = installed
            .config_maps(stream)
            .iter()
            .filter(may_be_its)
            .map(with_its_values)
            .collect();
        if let Some(named) = named.filter(|_| all.is_empty()) {
            self.unseen = Some((
                release.object.clone(),
                missing_config_map(&named).at(release.field_of(&"controller.extraArgs".into())),
            ));
            self.values.clear();
        }
        if all.is_empty() {
            vec![(release.object.clone(), self)]
        } else {
            all
        }
    }

    fn guard_that_differs(&self, other: &Self) -> Option<String> {
        let facts = annotations::facts();
        let on = |settings: &'_ Self, key: &str| settings.value(key).filter(|value| !is_off(value)).map(str::to_owned);
        let may_guard = |key: &&String| {
            matches!(facts.settings.of(key), KeyPurpose::Guards | KeyPurpose::Unknown) || *key == "no-auth-locations"
        };
        let mut keys = self.values.keys().chain(other.values.keys()).filter(may_guard);
        keys.find(|key| on(self, key) != on(other, key)).cloned()
    }

    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.as_ref()?.non_empty(name)
    }

    /// Whether the input shows the flag to be on.
    pub fn is_on(&self, flag: &str) -> bool {
        self.flags.as_ref().and_then(|flags| flags.is_on(flag)) == Some(true)
    }

    /// A key of the ConfigMap, unless it is empty.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.values
            .get(key)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        parse_bool(self.values.get(key)?)
    }

    /// Whether a key that `values` lacks is known to be unset.
    pub fn is_whole(&self) -> bool {
        self.unseen.is_none()
    }

    /// Whether a flag that `flags` lacks is known to be unset.
    pub fn knows_flags(&self) -> bool {
        self.flags.is_some() && !self.has_unseen_flags
    }

    pub fn prefix(&self) -> &str {
        self.flag("annotations-prefix").unwrap_or(NGINX_PREFIX)
    }

    /// An unknown release is taken for a current one.
    pub fn validates_annotations(&self) -> bool {
        let stated = self
            .flags
            .as_ref()
            .and_then(|flags| flags.is_on("enable-annotation-validation"));
        stated.unwrap_or(
            self.version
                .is_none_or(|version| version >= facts().since.strict_defaults),
        )
    }

    /// The risks of the annotations that are known to shut an Ingress out.
    pub fn forbidden_risks(&self) -> &'static [&'static str] {
        const RISKS: [&str; 3] = ["medium", "high", "critical"];
        let is_strict = self.is_whole() && self.version >= Some(facts().since.strict_defaults);
        let Some(level) = self.value("annotations-risk-level").or(is_strict.then_some("high")) else {
            return &[];
        };
        let allowed = RISKS.iter().position(|risk| level.eq_ignore_ascii_case(risk));
        &RISKS[allowed.map_or(0, |index| index + 1)..]
    }

    /// Whether it is known to leave snippets out. An unknown release is taken to allow them, so that no guard is missed.
    pub fn forbids_snippets(&self) -> bool {
        let by_default = self.is_whole() && self.version >= Some(facts().since.snippets_off);
        self.switch("allow-snippet-annotations")
            .map_or(by_default, |is_allowed| !is_allowed)
    }

    /// Whether it is known to refuse an annotation that names a Secret in another namespace.
    pub fn forbids_other_namespaces(&self) -> bool {
        let by_default = self.is_whole() && self.version >= Some(facts().since.strict_defaults);
        self.switch("allow-cross-namespace-resources")
            .map_or(by_default, |is_allowed| !is_allowed)
    }

    /// The value of Strict-Transport-Security, if it sends that.
    pub fn hsts(&self) -> Option<String> {
        let days = if self
            .version
            .is_none_or(|version| version >= facts().since.hsts_for_a_year)
        {
            365
        } else {
            182
        };
        let age = self
            .value("hsts-max-age")
            .and_then(|text| text.parse::<u64>().ok())
            .unwrap_or(days * 86_400);
        let option = |key, usual, text| if self.switch(key).unwrap_or(usual) { text } else { "" };
        let (below, preload) = (
            option("hsts-include-subdomains", true, "; includeSubDomains"),
            option("hsts-preload", false, "; preload"),
        );
        self.switch("hsts")
            .unwrap_or(true)
            .then(|| format!("max-age={age}{below}{preload}"))
    }

    /// The status of the redirects to HTTPS and to or from www.
    pub fn redirect_status(&self) -> u16 {
        let given = self.value("http-redirect-code").and_then(|text| text.parse().ok());
        given.filter(|status| matches!(status, 301 | 302 | 307)).unwrap_or(308)
    }

    /// Whether a list of locations has an Ingress's path. It is the path as written that counts, and not the request's.
    pub fn exempts(&self, list: &str, path: &str) -> bool {
        let starts = self.values.get(list).map_or(ACME_CHALLENGE, String::as_str);
        comma_list(starts).any(|start| path.starts_with(start))
    }

    /// The header that gives the client's address, and the proxies that are believed. None if it is the peer's that
    /// counts. From `real_ip_header` in rootfs/etc/nginx/template/nginx.tmpl.
    pub fn forwarded_address(&self) -> Option<(&str, Option<Vec<IpNet>>)> {
        let is_on = |key| self.switch(key) == Some(true);
        if !is_on("use-forwarded-headers") && (!is_on("enable-real-ip") || is_on("use-proxy-protocol")) {
            return None;
        }
        let trusted = self
            .value("proxy-real-ip-cidr")
            .unwrap_or("0.0.0.0/0")
            .trim_matches(',');
        Some((
            self.value("forwarded-for-header").unwrap_or(FORWARDED_FOR),
            annotations::address_list(trusted),
        ))
    }
}

/// Each set of settings that may be the class's, with the object that it comes from.
fn candidates(stream: &Stream, installed: &Installations, served: &ServedIngress) -> Vec<(Object, NginxSettings)> {
    let ingress = &served.ingress;
    let mut all = Vec::new();
    for controller in installed.nginx_controllers_for(stream, served) {
        all.extend(NginxSettings::of_controller(stream, installed, controller));
    }
    let is_taker = |release: &ChartRelease| release.takes_classless() && stream.are_related(&release.object, ingress);
    let has_taker = served.view().class().is_none() && installed.releases.iter().any(is_taker);
    let releases = installed
        .releases
        .iter()
        .filter(|release| release.serves(served.view(), served.nginx_class()))
        .filter(|release| !has_taker || release.takes_classless());
    for release in releases.filter(|release| stream.are_related(&release.object, ingress)) {
        all.extend(NginxSettings::of_release(release).with_config_maps(stream, installed, release));
    }
    if !all.is_empty() {
        return all;
    }
    let is_named_by = |controller: &Controller, config: &Object| {
        controller
            .flags
            .value("configmap")
            .is_some_and(|named| is_named(named, config))
    };
    for config in installed
        .config_maps(stream)
        .iter()
        .filter(|config| looks_like_controllers(config))
    {
        if stream.are_related(config, ingress)
            && !installed
                .controllers
                .iter()
                .any(|controller| is_named_by(controller, config))
        {
            all.push((config.clone(), NginxSettings::of_config_map(config)));
        }
    }
    all
}

/// Whether a ConfigMap or a Service is called as upstream calls the controller's.
pub fn looks_like_controllers(object: &Object) -> bool {
    let has_label = || Metadata::of(object).labels().get("app.kubernetes.io/name").text() == controller::NGINX;
    is_called_like_controllers(object.name()) || (object.name().ends_with("-controller") && has_label())
}

pub fn is_called_like_controllers(name: &str) -> bool {
    USUAL_NAMES.iter().any(|usual| name.ends_with(usual))
}

/// No schema checks a chart's values, and one of the wrong type would read as empty.
fn mistyped_values(release: &ChartRelease) -> Option<(Object, Problem)> {
    let values = release.values();
    let maps: [&[&str]; 5] = [
        &[],
        &["config"],
        &["extraArgs"],
        &["service"],
        &["service", "annotations"],
    ];
    let ports = ["tcp", "udp"].map(|key| *values.forwarded_ports(key));
    let mut maps = maps.into_iter().map(|keys| values.of_controller(keys)).chain(ports);
    let no_map = maps.find(|field| !field.is_null() && !field.value().is_object());
    let is_no_list = |field: &Field| match field.value().as_array() {
        Some(items) => !items.iter().all(|item| item.is_string()),
        None => !field.is_null(),
    };
    let no_list = Some(values.of_controller(&["service", "loadBalancerSourceRanges"])).filter(is_no_list);
    let (field, needed) = no_map.zip(Some("map")).or(no_list.zip(Some("list of strings")))?;
    let field = field.path();
    let problem = Problem::new(format!(
        "the controller's settings are not read, as {field} is no {needed}"
    ));
    Some((
        release.object.clone(),
        problem.at(release.field_of(&field)).help("correct the value"),
    ))
}

/// `flag` is the value of `--configmap`, whose namespace is often a variable.
pub(super) fn is_named(flag: &str, config: &Object) -> bool {
    flag.rsplit('/').next() == Some(config.name())
}

fn missing_config_map(flag: &str) -> Problem {
    Problem::new(format!("the controller's ConfigMap {flag} is not in the input")).help("add it to the paths")
}
