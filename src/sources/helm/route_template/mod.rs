//! A template for routes, made from that of an Ingress.
//!
//! It keeps the loops, conditions and variables, and has a route where the other has a host, and a rule where that has a
//! path. What depends on the cluster or on annotations comes from values. The result counts only once Helm has rendered
//! the right routes from it.

mod expression;
mod lines;

use super::template::Template;
use crate::model::file_names::{file_name, folder_of, is_yaml, joined};

/// Words in the keys of the annotations that may route or guard, and in that of the class.
pub const STEERING: [&str; 2] = ["ingress", "nginx"];
pub const CLASS: &str = "ingressClassName";
/// The switch that takes the Ingress away, and leaves its routes.
pub const WITHOUT_INGRESS: &str = "withoutIngress";
/// The list of further objects that a release needs for its routes.
pub const OBJECTS: &str = "gatewayObjects";
pub const OBJECTS_PATH: &str = "templates/gateway-objects.yaml";
pub const OBJECTS_TEMPLATE: &str = "\
{{- /* What the routes of one release need besides. */}}
{{- range .Values.gatewayObjects }}
---
{{ tpl (toYaml .) $ }}
{{- end }}
";

/// A template of a chart that has an Ingress, or may have.
#[derive(Clone, Copy)]
pub struct IngressTemplate<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

impl<'a> IngressTemplate<'a> {
    /// Any that may print one, as through a helper.
    pub fn of((path, text): (&'a str, &'a str)) -> Option<Self> {
        let is_own = text.contains("$routes := .Values.") || path == OBJECTS_PATH;
        let is_manifest = is_yaml(path) && !file_name(path).starts_with('_') && !path.contains("/tests/");
        let names_one = text.contains("Ingress") || file_name(path).contains("ingress");
        (is_manifest && names_one && !is_own).then_some(Self { path, text })
    }

    fn stem(&self) -> &str {
        let path = self.path.trim_start_matches("templates/");
        path.rsplit_once('.').map_or(path, |(stem, _)| stem)
    }

    /// That of its routes' values.
    pub fn key(&self) -> String {
        let words = self.stem().split(|c: char| !c.is_ascii_alphanumeric());
        let own = words.filter(|word| !word.is_empty() && *word != "ingress");
        own.fold("gatewayRoutes".to_owned(), |key, word| {
            key + &word[..1].to_uppercase() + &word[1..]
        })
    }

    /// For the template of its routes, the best first.
    pub fn paths_for_routes(&self) -> [String; 2] {
        let name = file_name(self.stem());
        [name.replace("ingress", "httproute"), format!("{name}-routes")]
            .map(|stem| joined(folder_of(self.path), &format!("{stem}.yaml")))
    }

    /// Whether a text is the template of its routes.
    pub fn has_routes_in(&self, text: &str) -> bool {
        text.contains(&format!("$routes := .Values.{} ", self.key()))
    }

    /// None if it has a form that is not known. `others` are the chart's other templates with an Ingress.
    pub fn routes(&self, others: &[Self]) -> Option<String> {
        let template = Template::new(self.text.replace("\r\n", "\n")).filter(|_| !self.text.contains("$route"))?;
        let body = lines::converted(&template).filter(|_| others.iter().all(|other| other.key() != self.key()))?;
        let text = include_str!("file.tpl")
            .replace("<KEY>", &self.key())
            .replace("<FILE>", &file_name(self.path).replace("*/", ""))
            .replace("<STEERING>", &STEERING.join("|"))
            .replace(
                "<OTHERS>\n",
                &others.iter().map(Self::demand_for_routes).collect::<String>(),
            )
            .replace("<BODY>\n", &body);
        Some(self.with_own_breaks(text))
    }

    /// A second Ingress may guard a path of the same host, which the first one's route would then serve.
    fn demand_for_routes(&self) -> String {
        let path = expression::string(self.path.trim_start_matches("templates"));
        include_str!("other.tpl")
            .replace("<KEY>", &self.key())
            .replace("<PATH>", &path)
    }

    /// Its own text, under a condition that its routes do not have.
    pub fn with_switch(&self) -> String {
        let opener = format!("{{{{- if not (.Values.{}).{WITHOUT_INGRESS} }}}}", self.key());
        match self.text.starts_with(&opener) {
            true => self.text.to_owned(),
            false => {
                let (lead, tail) = (
                    self.with_own_breaks(opener + "\n"),
                    self.with_own_breaks("\n{{- end }}\n".into()),
                );
                format!("{lead}{}{tail}", self.text.trim_end())
            }
        }
    }

    fn with_own_breaks(&self, text: String) -> String {
        if self.text.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }
}
