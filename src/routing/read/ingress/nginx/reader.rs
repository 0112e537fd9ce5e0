//! The annotations of one Ingress, as the features take them.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::controllers::nginx::annotations::{self, Annotations, KeyPurpose};
use crate::controllers::nginx::settings::NginxSettings;
use crate::engine::Stream;
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Object, Problem, is_placeholder};
use crate::routing::caveat::Caveats;
use crate::routing::kind::{self, RouteKind};
use crate::routing::read::ingress::source::{Behaviour, IngressProxy};
use crate::routing::{Effect, Policy, Provenance};

pub struct AnnotationReader<'a> {
    pub stream: &'a Stream,
    pub settings: &'a NginxSettings,
    pub ingress: &'a Object,
    annotations: Annotations<'a>,
    /// Those that no feature has taken yet.
    pub untaken: BTreeMap<&'a str, &'a str>,
    pub behaviour: Behaviour,
    pub caveats: Caveats,
}

impl<'a> AnnotationReader<'a> {
    pub fn new(proxy: &IngressProxy<'a>, ingress: &'a Object) -> Self {
        let annotations = Annotations::of(ingress, proxy.settings);
        let (ignored, closing) = (annotations.ignored(), annotations.closing());
        let mut reader = Self {
            stream: proxy.stream,
            settings: proxy.settings,
            ingress,
            untaken: annotations
                .given
                .iter()
                .map(|(name, value)| (*name, value.trim()))
                .collect(),
            annotations,
            behaviour: Behaviour::default(),
            caveats: Caveats::default(),
        };
        reader.untaken.retain(|_, value| !value.is_empty());
        for name in ignored {
            reader.unreadable(name);
            reader.forget(name);
        }
        if let Some(name) = closing {
            reader.closed(
                name,
                format!("the value of {name} fails its validation"),
                "correct the value",
            );
        }
        reader
    }

    /// It then counts as absent.
    pub fn forget(&mut self, name: &str) {
        self.untaken.remove(name);
        self.annotations.given.remove(name);
    }

    /// With its white space, and even if it is empty.
    pub fn as_written(&self, name: &str) -> Option<&'a str> {
        self.annotations.given.get(name).copied()
    }

    /// As in the controller, an empty one counts as absent.
    pub fn peek(&self, name: &str) -> Option<&'a str> {
        self.as_written(name).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        self.untaken.remove(name);
        self.peek(name)
    }

    /// The annotation, or else the controller's setting of that name.
    pub fn take_or_setting(&mut self, name: &str) -> Option<&'a str> {
        self.take(name).or(self.settings.value(name))
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.parsed(name, parse_bool)
    }

    pub fn flag_or_setting(&mut self, name: &str) -> Option<bool> {
        self.flag(name).or(self.settings.switch(name))
    }

    pub fn number<N: FromStr>(&mut self, name: &str) -> Option<N> {
        self.parsed(name, |text| text.parse().ok())
    }

    /// ingress-nginx takes a value that it cannot read for absent, and it cannot read `"true "`.
    fn parsed<T>(&mut self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        self.take(name)?;
        let text = self.as_written(name)?;
        let value = parse(text);
        if is_placeholder(text) {
            self.unread(
                name,
                format!("{name} is a placeholder"),
                "run lbfix after the step that fills it in",
            );
        } else if value.is_none() {
            self.unreadable(name);
        }
        value
    }

    fn unreadable(&mut self, name: &str) {
        let message =
            format!("ingress-nginx cannot read the value of {name} and ignores it, so the route is made without it");
        self.note(
            kind::NO_EFFECT,
            name,
            message,
            "correct the value, or remove the annotation",
        );
    }

    /// The annotation; or the setting, if the value comes from there.
    pub fn origin(&self, name: &str) -> Provenance {
        match &self.settings.holder {
            Some((holder, data)) if self.as_written(name).is_none() && self.settings.value(name).is_some() => {
                Provenance::new(holder, data.key(name))
            }
            _ => Provenance::new(self.ingress, self.annotations.field(name)),
        }
    }

    pub fn add(&mut self, name: &str, effect: Effect) {
        self.behaviour
            .policies
            .push(Policy::new(name, effect, self.origin(name)));
    }

    /// The table cannot hold what the annotation does. `help` is the way out, if there is one.
    pub fn unread(&mut self, name: &str, message: impl Into<String>, help: &str) {
        let Provenance { object, field } = self.origin(name);
        self.caveats
            .unread(name, &object, Problem::new(message).at(field).help(help));
        let facts = annotations::facts();
        let may_guard =
            facts.annotations.of(name) == KeyPurpose::Guards || facts.settings.of(name) == KeyPurpose::Guards;
        let text = format!("{name}: {}", self.peek(name).unwrap_or_default());
        self.add(name, Effect::Unread { text, may_guard });
    }

    /// nginx answers 503 for each path of the Ingress, which is nobody's wish and must not simply be undone.
    pub fn closed(&mut self, name: &str, reason: String, help: &str) {
        let origin = self.origin(name);
        let problem = Problem::new(format!(
            "ingress-nginx answers 503 for the paths of the Ingress, as {reason}"
        ));
        self.caveats.doubt(
            "paths that nginx closes",
            &origin.object,
            problem.at(&origin.field).help(help),
        );
        self.behaviour
            .policies
            .insert(0, Policy::new(name, Effect::Closed, origin));
    }

    pub fn note(&mut self, kind: RouteKind, name: &str, message: impl Into<String>, help: &str) {
        let Provenance { object, field } = self.origin(name);
        self.caveats
            .note(kind, &object, Problem::new(message).at(field).help(help));
    }
}
