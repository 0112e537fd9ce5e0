//! The flags and the ConfigMap of the ingress-nginx that serves a class, as far as the input shows them.

use std::collections::BTreeMap;

use super::classes::Class;
use crate::controllers::controller::{self, Controller};
use crate::controllers::nginx::{self, DEFAULT_CLASS, NGINX_PREFIX};
use crate::engine::{Lookup, Stream};
use crate::k8s::kinds;
use crate::k8s::view::{ConfigMap, IngressClass, Metadata, NginxRelease, StringMap};
use crate::model::{Fields, Object, Path};
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::plan::Reference;

/// What upstream's manifests and chart call the ConfigMap.
const USUAL_NAMES: [&str; 2] = ["ingress-nginx-controller", "nginx-configuration"];
const FLAGS: [&str; 6] = [
    "annotations-prefix",
    "default-backend-service",
    "default-ssl-certificate",
    "enable-ssl-passthrough",
    "tcp-services-configmap",
    "udp-services-configmap",
];

#[derive(Default)]
pub struct Settings {
    /// The object and field that hold `values`. None if they are not in the input.
    pub holder: Option<(Object, Path)>,
    pub values: BTreeMap<String, String>,
    /// None if the controller is not in the input.
    flags: Option<BTreeMap<&'static str, String>>,
    /// The response and request headers that a chart's values give in place.
    pub inline_headers: [Vec<(String, String)>; 2],
    pub default_certificate: Option<Reference>,
}

impl Settings {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.as_ref()?.get(name).map(String::as_str)
    }

    pub fn prefix(&self) -> &str {
        self.flag("annotations-prefix").unwrap_or(NGINX_PREFIX)
    }

    pub fn may_pass_tls_through(&self) -> bool {
        self.flags.is_none()
            || self
                .flag("enable-ssl-passthrough")
                .is_some_and(|value| value != "false")
    }

    fn read(&mut self, holder: &Object, data: StringMap) {
        self.values = pairs(data).collect();
        self.holder = Some((holder.clone(), data.path()));
    }
}

pub fn pairs(map: StringMap) -> impl Iterator<Item = (String, String)> {
    map.entries()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.to_owned(), value.printed()))
}

/// The signs of ingress-nginx in the input.
pub struct Installations {
    controllers: Vec<Controller>,
    releases: Vec<Object>,
    /// ConfigMaps that look like a controller's.
    config_maps: Vec<Object>,
    default_classes: Vec<Object>,
}

impl Installations {
    pub fn of(stream: &Stream) -> Self {
        let those =
            |kind, is_wanted: fn(&Object) -> bool| stream.of_kinds(&[kind]).into_iter().filter(is_wanted).collect();
        Self {
            controllers: controller::named(stream, controller::NGINX),
            releases: those(kinds::HELM_RELEASE, |release| {
                NginxRelease::of(release).chart().ends_with(controller::NGINX)
            }),
            config_maps: those(kinds::CONFIG_MAP, is_controllers),
            default_classes: those(kinds::INGRESS_CLASS, |class| IngressClass::of(class).is_default()),
        }
    }

    pub fn default_class(&self, stream: &Stream, ingress: &Object) -> Option<&Object> {
        self.default_classes
            .iter()
            .find(|class| stream.are_related(class, ingress))
    }

    pub fn serves_without_class(&self, stream: &Stream, ingress: &Object) -> bool {
        self.controllers
            .iter()
            .any(|controller| nginx::may_serve(stream, controller, ingress))
    }

    pub fn serve(&self, stream: &Stream, class: &str, ingress: &Object) -> bool {
        self.controller(stream, class, ingress).is_some() || self.release(stream, class, ingress).is_some()
    }

    fn controller(&self, stream: &Stream, class: &str, ingress: &Object) -> Option<&Controller> {
        let definition = stream.find_near(ingress, kinds::INGRESS_CLASS, class).found();
        let serves = |controller: &&Controller| match &definition {
            Some(definition) => controller.serves_class(definition),
            None => controller.class_name() == Some(class),
        };
        self.controllers
            .iter()
            .filter(serves)
            .min_by_key(|controller| stream.distance(ingress, &controller.workload))
    }

    fn release(&self, stream: &Stream, class: &str, ingress: &Object) -> Option<&Object> {
        let serves =
            |release: &&Object| NginxRelease::of(release).class_name().as_str().unwrap_or(DEFAULT_CLASS) == class;
        self.releases
            .iter()
            .filter(serves)
            .min_by_key(|release| stream.distance(ingress, release))
    }

    pub fn settings(&self, stream: &Stream, entry: &Options, class: &Class, ingress: &Object) -> Settings {
        let mut settings = if !class.is_nginx() {
            Settings::default()
        } else if let Some(controller) = self.controller(stream, &class.name, ingress) {
            of_controller(stream, controller)
        } else if let Some(release) = self.release(stream, &class.name, ingress) {
            of_release(release)
        } else {
            let mut settings = Settings::default();
            let unclaimed = self.config_maps.iter().filter(|_| self.controllers.is_empty());
            if let Some(config) = unclaimed.min_by_key(|config| stream.distance(ingress, config)) {
                settings.read(config, ConfigMap::of(config).data());
            }
            settings
        };
        let default_certificate = entry
            .default_certificate
            .as_deref()
            .or(settings.flag("default-ssl-certificate"));
        settings.default_certificate = default_certificate.and_then(Reference::parse);
        settings
    }
}

fn is_controllers(config: &Object) -> bool {
    let has_label = || Metadata::of(config).labels().get("app.kubernetes.io/name").text() == controller::NGINX;
    USUAL_NAMES.iter().any(|name| config.name().ends_with(name))
        || (config.name().ends_with("-controller") && has_label())
}

fn of_controller(stream: &Stream, controller: &Controller) -> Settings {
    let value = |name| match controller
        .flags
        .is_on(name)
        .filter(|_| name == "enable-ssl-passthrough")
    {
        Some(is_on) => Some((name, is_on.to_string())),
        None => controller.flags.non_empty(name).map(|value| (name, value.to_owned())),
    };
    let mut settings = Settings {
        flags: Some(FLAGS.into_iter().filter_map(value).collect()),
        ..Settings::default()
    };
    if let Some(config) = controller.config_map(stream).and_then(Lookup::found) {
        settings.read(&config, ConfigMap::of(&config).data());
    }
    settings
}

fn of_release(release: &Object) -> Settings {
    let view = NginxRelease::of(release);
    let value = |name| {
        Some(view.extra_args().get(name))
            .filter(|flag| flag.is_present())
            .map(|flag| (name, flag.value().printed()))
    };
    let mut settings = Settings {
        flags: Some(FLAGS.into_iter().filter_map(value).collect()),
        inline_headers: view.headers().map(|headers| pairs(headers).collect()),
        ..Settings::default()
    };
    settings.read(release, view.config());
    settings
}
