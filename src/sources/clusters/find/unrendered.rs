//! What can be said of a release that is not rendered, or not with all its values.

use std::collections::HashSet;

use super::follow::{Deployer, Follower};
use super::install::ReleaseOrigin;
use crate::controllers::nginx::chart::is_controllers;
use crate::deployers::stand_in::UnseenPart;
use crate::deployers::{self, Release, named_hosts};
use crate::engine::Hold;
use crate::model::file_names::joined;
use crate::model::{Fields, Problem, Severity, code};
use crate::sources::clusters::part::{ReleasePart, Unseen};
use crate::sources::clusters::site::Site;

impl Follower<'_> {
    /// The hosts that its values and its own templates name. `subcharts` are the keys of theirs.
    pub fn unrendered(
        &self,
        content: &ReleasePart,
        subcharts: &[&str],
        origin: ReleaseOrigin,
        problem: Option<&Problem>,
    ) -> Unseen {
        let release = &content.release;
        let mut hosts = named_hosts::in_release(release, subcharts);
        let mut sites: Vec<Site> = hosts
            .iter()
            .map(|host| content.site_of_value(&host.field, &self.known.sites))
            .collect();
        for name in self.templates_of(release) {
            for (line, host) in named_hosts::in_text(&self.repository.text(&name).unwrap_or_default(), release) {
                if !hosts.iter().any(|known| known.name == host.name && !known.is_mention) {
                    hosts.push(host);
                    sites.push(Site::Line(name.clone(), line));
                }
            }
        }
        let mut part = UnseenPart::of_release(release, hosts);
        match (problem, origin) {
            (Some(problem), _) => {
                part.why = format!("is not rendered, as {}", problem.message);
                part.cause = "a chart that is missing or fails".to_owned();
                part.help.clone_from(&problem.help);
            }
            (None, ReleaseOrigin::ValuesAlone) => {
                part.title = "a values file".to_owned();
                part.why = "is read by no deployer that lbfix knows".to_owned();
                part.cause = "values with no release".to_owned();
                part.help = "add what `helm template` prints for it to the paths".to_owned();
            }
            (None, ReleaseOrigin::Inflated) => {
                part.why = "is inflated by kustomize".to_owned();
                part.cause = "a chart that kustomize inflates".to_owned();
                part.help = "pipe what `kustomize build --enable-helm` prints to lbfix".to_owned();
            }
            (None, _) if release.chart.folder.is_some() => "add --render".clone_into(&mut part.help),
            (None, _) => "add --render, and give its chart with --charts or --pull".clone_into(&mut part.help),
        }
        Unseen { part, sites }
    }

    /// The values that were not read may switch on what the others describe.
    pub fn left_out_of_render(&self, content: &ReleasePart, subcharts: &[&str]) -> Option<Unseen> {
        let unread = content.release.unread.first()?;
        let routes = content
            .objects
            .iter()
            .filter(|object| named_hosts::is_route_kind(object.value["kind"].text()));
        let rendered: HashSet<String> = routes
            .flat_map(|object| named_hosts::in_manifest(&object.value))
            .map(|host| host.name)
            .collect();
        let Unseen { mut part, sites } = self.unrendered(content, subcharts, ReleaseOrigin::Deployer, None);
        let others = part
            .hosts
            .into_iter()
            .zip(sites)
            .filter(|(host, _)| !rendered.contains(&host.name));
        let sites: Vec<Site>;
        (part.hosts, sites) = others.unzip();
        part.why = "is rendered without some of its values".to_owned();
        part.cause = "values that are not read".to_owned();
        part.help.clone_from(&unread.help);
        (!sites.is_empty()).then_some(Unseen { part, sites })
    }

    /// An app of apps is often a chart. Only a render shows which folders it deploys.
    pub fn look_for_deployers(&mut self, release: &Release, deployer: &Deployer) {
        let repository = self.repository;
        let texts = self
            .templates_of(release)
            .filter_map(|name| Some((repository.text(&name)?, name)));
        let found: Vec<(String, String)> = texts.filter(|(text, _)| deployers::may_be_in(text)).collect();
        let Some((_, first)) = found.first() else { return };
        let help = "add --render";
        let problem = Problem::new(format!(
            "what {first} deploys is not followed, as its chart is not rendered"
        ));
        self.report(
            deployer,
            code::DEPLOYER_NOT_FOLLOWED,
            problem.at(&release.field).help(help),
        );
        if let Some((_, name)) = found.iter().find(|(text, _)| deployers::may_edit_in(text)) {
            let message = format!("{name} is not rendered, and may deploy its Ingress with changes");
            self.hidden_deployer
                .get_or_insert(Hold::new("a deployer in a chart", message, help));
        }
    }

    fn templates_of(&self, release: &Release) -> impl Iterator<Item = String> + use<> {
        let folder = release.chart.folder.as_ref();
        let names = folder.map(|folder| self.repository.files_below(&joined(folder, "templates")));
        names.into_iter().flatten()
    }

    pub fn report_unrendered(&mut self, release: &Release, deployer: &Deployer, problem: Problem, unseen: &Unseen) {
        let has_hosts = unseen.part.hosts.iter().any(|host| !host.is_mention) && self.search.is_about_hosts();
        let field = if problem.field.is_root() {
            release.field.clone()
        } else {
            problem.field
        };
        let problem = Problem::new(format!("the release is not rendered, as {}", problem.message))
            .at(field)
            .help(problem.help);
        // A move has a warning of its own for those hosts.
        let severity = if has_hosts && (self.search.settings.routes || !self.search.moves_hosts()) {
            Severity::Warning
        } else {
            Severity::Note
        };
        // The summary counts the others.
        if has_hosts || is_controllers(release) || self.search.settings.routes || release.chart.folder.is_some() {
            self.report(deployer, code::RELEASE_NOT_RENDERED, problem.with_severity(severity));
        }
    }
}
