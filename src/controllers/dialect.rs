//! Whose rules of matching a class of Ingresses follows.

use super::controller;
use super::nginx::{DEFAULT_CLASS, NGINX_PREFIX};
use crate::k8s::view::Ingress;
use crate::k8s::workload::catalog;
use crate::model::Object;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Nginx,
    Gce,
    /// What the Ingress API itself says.
    Plain,
    /// AWS's controller, where even the port and the scheme lie in annotations.
    Alb,
}

impl Dialect {
    /// `string` is the `spec.controller` of the IngressClass, or empty. Also returns whether that shows the dialect,
    /// which is otherwise told from the name and from whether the Ingresses have ingress-nginx's annotations.
    pub fn of_class(name: &str, string: &str, has_nginx_signs: impl Fn() -> bool) -> (Self, bool) {
        let is_for = |word: &str| has_word(name, word);
        if string.contains(controller::NGINX) {
            (Self::Nginx, true)
        } else if is_for("alb") || string.ends_with("/alb") {
            (Self::Alb, !string.is_empty())
        } else if is_for("gce") {
            (Self::Gce, false)
        } else if catalog::product_for_class(string).is_some() || !(string.is_empty() || string.starts_with("k8s.io/"))
        {
            (Self::Plain, true)
        } else {
            let is_anothers = || catalog::other_class_words().any(is_for);
            let is_nginx = name.contains(DEFAULT_CLASS) || (has_nginx_signs() && !is_anothers());
            (if is_nginx { Self::Nginx } else { Self::Plain }, false)
        }
    }

    /// Whether the default backend takes unknown hosts. For nginx only that of an Ingress without rules does.
    pub fn has_catch_all(self, ingress: Ingress) -> bool {
        !ingress.default_backend().is_null() && (ingress.rules().next().is_none() || self != Self::Nginx)
    }
}

/// Whether the name of a class has this word.
pub fn has_word(name: &str, word: &str) -> bool {
    name.split(['-', '.', '/']).any(|part| part == word)
}

pub fn has_nginx_annotation(ingress: &Object) -> bool {
    Ingress::of(ingress)
        .annotations()
        .keys()
        .any(|key| key.starts_with(NGINX_PREFIX))
}
