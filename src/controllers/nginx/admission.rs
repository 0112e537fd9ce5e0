//! Whether ingress-nginx takes an Ingress at all. From `ingEventHandler`, `GetIngressClass` and `syncIngress` in
//! internal/ingress/controller/store/store.go, and `CheckIngress` in internal/ingress/controller/controller.go.

use serde_json::Value;

use super::annotations::{self, Annotations};
use super::settings::NginxSettings;
use super::{DEFAULT_CLASS, facts};
use crate::controllers::controller::Controller;
use crate::engine::Stream;
use crate::k8s::selector::Selector;
use crate::k8s::view::{HttpPath, Ingress, Metadata};
use crate::k8s::workload::flags::parse_bool;
use crate::k8s::{ingress, kinds};
use crate::model::{Fields, Object, Problem, Version, is_placeholder, is_whole_placeholder};

/// Each message is a clause that goes on after "as".
pub enum Admission {
    Served,
    /// It is taken to be served, as it names no class and the input does not show what becomes of such an Ingress.
    WithoutClass,
    /// It is outside what the controller watches.
    Ignored(Problem),
    /// It is left out for something that it says, unless the controller took it in before.
    Dropped(Problem),
    /// The input does not show whether the controller watches it.
    Unsure(Problem),
}

pub fn admit(stream: &Stream, settings: &NginxSettings, ingress: &Object) -> Admission {
    if let Some(admission) = by_namespace(stream, settings, ingress) {
        return admission;
    }
    let view = Ingress::of(ingress);
    if settings.is_on("disable-catch-all") && !view.default_backend().is_null() {
        let problem = Problem::new("it has a defaultBackend, and the controller has --disable-catch-all");
        return Admission::Ignored(
            problem
                .at(view.default_backend())
                .help("remove the defaultBackend, or the Ingress"),
        );
    }
    let by_class = by_class(settings, view);
    if matches!(by_class, Admission::Ignored(_)) {
        return by_class;
    }
    let dropped = Annotations::of(ingress, settings)
        .why_dropped()
        .or_else(|| by_snippets(settings, ingress))
        .or_else(|| by_spec(settings, view));
    dropped.map_or(by_class, Admission::Dropped)
}

fn by_namespace(stream: &Stream, settings: &NginxSettings, ingress: &Object) -> Option<Admission> {
    let at_namespace = |message: String, help: &str| Problem::new(message).at("metadata.namespace").help(help);
    let move_it = "move it to a namespace that the controller watches, or remove it";
    if let Some(watched) = settings.flag("watch-namespace")
        && ingress::is_outside(stream, ingress, watched)
    {
        return Some(Admission::Ignored(at_namespace(
            format!("the controller watches only the namespace {watched}"),
            move_it,
        )));
    }
    let wanted = settings.flag("watch-namespace-selector")?;
    let message = format!("the controller watches only the namespaces with {wanted}");
    let namespace = stream.find_near(ingress, kinds::NAMESPACE, ingress.namespace()).found();
    let (Some(namespace), Ok(selector)) = (namespace, Selector::try_from(wanted.to_owned())) else {
        return Some(Admission::Unsure(at_namespace(
            message,
            "add the Namespace to the input",
        )));
    };
    let mut labels = Metadata::of(&namespace)
        .labels()
        .value()
        .as_object()
        .cloned()
        .unwrap_or_default();
    labels.insert(kinds::NAMESPACE_NAME_LABEL.to_owned(), namespace.name().into());
    (!selector.matches(&labels.into())).then(|| Admission::Ignored(at_namespace(message, move_it)))
}

fn by_class(settings: &NginxSettings, view: Ingress) -> Admission {
    if !view.class_field().is_null() {
        return Admission::Served;
    }
    if let Some(given) = view.class_annotation().as_str() {
        return match &settings.class_annotation {
            Some(own) if own != given && !is_placeholder(own) && !is_placeholder(given) => {
                let problem = Problem::new(format!(
                    "its class annotation is not the controller's --ingress-class, {own}"
                ));
                Admission::Ignored(
                    problem
                        .at(view.class_annotation())
                        .help("name the class in spec.ingressClassName"),
                )
            }
            _ => Admission::Served,
        };
    }
    match settings.takes_classless {
        Some(true) => Admission::Served,
        Some(false) => {
            let message = "it names no class, the class is not the default, and the controller lacks --watch-ingress-without-class";
            Admission::Ignored(
                Problem::new(message)
                    .at(view.spec())
                    .help("give it an ingressClassName, or remove it"),
            )
        }
        None => Admission::WithoutClass,
    }
}

/// Without the webhook, the Ingress is served and its snippets are left out.
fn by_snippets(settings: &NginxSettings, ingress: &Object) -> Option<Problem> {
    settings
        .flag("validating-webhook")
        .filter(|_| settings.forbids_snippets())?;
    let annotations = Annotations::of(ingress, settings);
    let name = annotations.given.keys().find(|name| name.ends_with("-snippet"))?;
    let problem = Problem::new(format!(
        "its admission webhook refuses {name} without allow-snippet-annotations"
    ));
    Some(
        problem
            .at(annotations.field(name))
            .help("remove the annotation, or allow snippets in the controller's settings"),
    )
}

fn by_spec(settings: &NginxSettings, view: Ingress) -> Option<Problem> {
    let inspects = settings.flags.as_ref().and_then(|flags| flags.is_on("deep-inspect")) != Some(false);
    if inspects
        && let Some(path) = view
            .paths()
            .map(HttpPath::url_path)
            .find(|path| annotations::is_suspect(path.text()))
    {
        let message = format!("the controller takes the path {} for an attack on itself", path.text());
        return Some(Problem::new(message).at(path).help("choose another path"));
    }
    let release = settings
        .version
        .filter(|_| settings.flag("validating-webhook").is_some())?;
    let strictness = serde_json::json!({"strict-validate-path-type": settings.value("strict-validate-path-type")});
    view.paths().find_map(|path| refused_path(release, &strictness, path))
}

/// Why the admission webhook of this release refuses the path, if it does. `settings` is the data of its ConfigMap.
pub fn refused_path(release: Version, settings: &Value, entry: HttpPath) -> Option<Problem> {
    let path = entry.url_path().text();
    let allows_dots = || {
        facts()
            .dots_in_strict_paths
            .iter()
            .any(|releases| releases.contains(release))
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-".contains(c) || (c == '.' && allows_dots());
    let is_filled_in_later = || path.contains("${") || path.contains("{{") || is_whole_placeholder(path);
    if !entry.is_literal() || path.chars().all(is_plain) || is_filled_in_later() {
        return None;
    }
    if release < facts().since.strict_defaults
        || parse_bool(settings["strict-validate-path-type"].text()) == Some(false)
    {
        return None;
    }
    let path_type = entry.path_type().text();
    let message = format!(
        "the admission webhook of ingress-nginx {release} refuses the path {path} under pathType {path_type}, \
         so the Ingress is not created and its requests get 404"
    );
    let help = "use `pathType: ImplementationSpecific`, which it matches as a prefix, or under use-regex as a pattern";
    Some(Problem::new(message).at(entry.url_path()).help(help))
}

/// Whether the controller serves the Ingress, or may, where the input does not show the class.
pub fn may_serve(stream: &Stream, controller: &Controller, ingress: &Object) -> bool {
    let is_watched = controller
        .watched_namespace()
        .is_none_or(|watched| !ingress::is_outside(stream, ingress, watched));
    let view = Ingress::of(ingress);
    let is_its = match (view.class_field().as_str(), view.class_annotation().as_str()) {
        (Some(name), _) => match stream.find_near(ingress, kinds::INGRESS_CLASS, name).found() {
            Some(class) => controller.serves_class(&class),
            None => controller.class_name() == Some(name),
        },
        (None, Some(name)) => controller.class_name() == Some(name),
        (None, None) => {
            controller.class_name() == Some(DEFAULT_CLASS)
                || controller.flags.is_on("watch-ingress-without-class") == Some(true)
        }
    };
    is_watched && is_its && stream.are_related(&controller.workload, ingress)
}
