//! What is known of each implementation, from overlays/implementations.yaml, which explains the fields.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::controllers::vendor::has_word;
use crate::data;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::GatewayClass;
use crate::model::Object;
use crate::routing::{HostChoice, PathReading};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Profile {
    /// As the option `implementation` has it. Empty for one that lbfix does not know.
    pub name: String,
    pub title: String,
    #[serde(default)]
    pub release: String,
    #[serde(default)]
    controllers: Vec<String>,
    #[serde(default)]
    class_words: Vec<String>,
    pub hosts: HostChoice,
    pub paths: PathReading,
    pub anchoring: Anchoring,
    pub rank: PathOrder,
    pub regex_form: Option<RegexForm>,
    #[serde(default)]
    pub percent_signs: PercentSigns,
    /// A value with two spaces in a row, or outside ASCII, turns its rule into 500.
    #[serde(default)]
    pub refuses_odd_header_values: bool,
    /// It ends an answer after 15 seconds, unless it is told otherwise.
    #[serde(default)]
    pub cuts_answers: bool,
    /// Where it replaces the prefix `/`, the slash goes too: with `/inner`, `/page` becomes `/innerpage`. A redirect
    /// keeps a slash at the end of the replacement, and a rewrite does not.
    #[serde(default)]
    pub drops_root_slash: bool,
    /// A GRPCRoute's match takes more paths than it names, and its rules have no order in which one could fail closed.
    #[serde(default)]
    pub has_loose_grpc_routes: bool,
    #[serde(default)]
    pub lacks: Vec<Feature>,
    #[serde(default)]
    pub ports: BTreeMap<String, String>,
    #[serde(default)]
    pub has_own_service: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Anchoring {
    Whole,
    Start,
    None,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PathOrder {
    Length,
    RegexFirst,
    RegexInOrder,
    PrefixFirst,
}

/// A path's expression that has another form is left out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RegexForm {
    pub starts_with: String,
    pub never: String,
}

impl RegexForm {
    pub fn takes(&self, regex: &str) -> bool {
        regex.starts_with(&self.starts_with) && !regex.contains(|c| self.never.contains(c))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PercentSigns {
    #[default]
    Plain,
    Doubled,
    Unknown,
}

/// What Gateway API does not demand of every implementation, or one does not give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Feature {
    Certificates,
    RegexPath,
    /// 303, 307 and 308.
    RedirectStatus,
    RedirectScheme,
    RedirectPath,
    RedirectPort,
    PathRewrite,
    HostRewrite,
    RequestHeaders,
    ResponseHeaders,
    Cors,
    ParentPort,
    GrpcRoute,
    TlsRoute,
    BackendTls,
    ListenerSet,
}

static ALL: LazyLock<Vec<Profile>> =
    LazyLock::new(|| data::load(include_str!("../../../../overlays/implementations.yaml")));

impl Profile {
    pub fn unknown() -> &'static Self {
        &ALL[0]
    }

    pub fn called(name: &str) -> &'static Self {
        ALL.iter()
            .find(|profile| profile.name == name)
            .unwrap_or(Self::unknown())
    }

    /// By the GatewayClass, if `near` can see it, and that is returned too. Otherwise by the class's name.
    pub fn of_class(stream: &Stream, near: &Object, name: &str) -> (&'static Self, Option<Object>) {
        let class = stream.find_near(near, kinds::GATEWAY_CLASS, name).found();
        let fits = |profile: &&Self| match &class {
            Some(class) => profile
                .controllers
                .iter()
                .any(|own| own == GatewayClass::of(class).controller_name().text()),
            None => profile.class_words.iter().any(|word| has_word(name, word)),
        };
        match ALL.iter().filter(fits).collect::<Vec<_>>()[..] {
            [profile] => (profile, class),
            _ => (Self::unknown(), class),
        }
    }

    pub fn is_known(&self) -> bool {
        !self.name.is_empty()
    }

    pub fn has(&self, feature: Feature) -> bool {
        !self.lacks.contains(&feature)
    }

    /// A header's value as it must be written.
    pub fn written(&self, value: &str) -> String {
        match self.percent_signs {
            PercentSigns::Doubled => value.replace('%', "%%"),
            _ => value.to_owned(),
        }
    }

    /// What is sent for a header's value. None if it has a variable.
    pub fn sent(&self, written: &str) -> Option<String> {
        match self.percent_signs {
            PercentSigns::Doubled => (!written.replace("%%", "").contains('%')).then(|| written.replace("%%", "%")),
            _ => Some(written.to_owned()),
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Certificates => "a certificate from a Secret",
            Self::RegexPath => "regular expressions as paths",
            Self::RedirectStatus => "a redirect with 303, 307 or 308",
            Self::RedirectScheme => "a redirect to another scheme",
            Self::RedirectPath => "a redirect to another path",
            Self::RedirectPort => "a redirect to another port",
            Self::PathRewrite => "a rewrite of the path",
            Self::HostRewrite => "a rewrite of the host",
            Self::RequestHeaders => "a filter for the request's headers",
            Self::ResponseHeaders => "a filter for the answer's headers",
            Self::Cors => "the CORS filter",
            Self::ParentPort => "a parent by its port",
            Self::GrpcRoute => "a GRPCRoute",
            Self::TlsRoute => "a TLSRoute",
            Self::BackendTls => "a BackendTLSPolicy",
            Self::ListenerSet => "a ListenerSet",
        })
    }
}
