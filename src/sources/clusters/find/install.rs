//! The releases that the deployers ask for: rendered if that can be done, and otherwise read for their hosts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::follow::{Deployer, Follower};
use crate::controllers::controller::NGINX;
use crate::controllers::nginx::chart::is_controllers;
use crate::deployers::stand_in::UnseenPart;
use crate::deployers::{self, ChartReference, Release, named_hosts, umbrella};
use crate::engine::Hold;
use crate::model::file_names::{file_name, folder_of, joined};
use crate::model::{Fields, Path, Problem, Severity, code};
use crate::overlay::Scope;
use crate::sources::clusters::part::{PartContent, ReleasePart, Unseen, with_namespace};
use crate::sources::clusters::site::Site;
use crate::sources::helm::{ReleaseChart, ReleaseObject};
use crate::wording::plural;

/// Of subcharts in subcharts.
const DEEPEST: usize = 4;

pub struct PendingRelease {
    release: Release,
    deployer: Deployer,
    pub origin: ReleaseOrigin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReleaseOrigin {
    Deployer,
    /// A chart of the repository that no deployer installs.
    OwnChart,
    /// Values whose chart the repository does not name.
    ValuesAlone,
    /// kustomize inflates it, and goes on to change its objects.
    Inflated,
}

/// Its objects, and the dependencies that are left out of them. The error is None if no render was asked for.
type Attempt = Result<(Vec<ReleaseObject>, HashMap<String, Problem>), Option<Problem>>;

impl PendingRelease {
    pub fn new(release: Release, deployer: Deployer) -> Self {
        Self {
            release,
            deployer,
            origin: ReleaseOrigin::Deployer,
        }
    }
}

fn key_of(chart: &ChartReference) -> (Option<String>, String, Option<String>) {
    (
        chart.folder.clone(),
        chart.name.clone(),
        chart.version.clone().filter(|_| chart.folder.is_none()),
    )
}

impl Follower<'_> {
    /// `path` is a values file, or the chart's folder.
    pub fn install_by_hand(&mut self, chart: Option<&str>, path: &str, part: usize) {
        let declared = chart.map_or(path.to_owned(), |folder| joined(folder, "Chart.yaml"));
        let deployer = Deployer::of_file(Site::File(declared), path, part);
        let around = self.around(&deployer);
        let stem = file_name(path)
            .split('.')
            .next()
            .unwrap_or_default()
            .replace("values", "");
        let name = [stem.trim_matches(['-', '_']), file_name(folder_of(path))]
            .into_iter()
            .find(|name| !name.is_empty());
        let namespace = self.search.config.namespace.as_deref().unwrap_or("default");
        let mut release = Release::new(
            name.unwrap_or("release"),
            namespace,
            Path::default(),
            ChartReference::default(),
        );
        if chart.is_some_and(|folder| release.take_chart_in(folder, &around)) {
            release.name = release.chart.name.to_lowercase();
        }
        if chart != Some(path) {
            release.add_file(Path::default(), path, true, &around);
        }
        if chart.is_none() {
            // Nothing shows that the file is meant as values.
            release.unread.clear();
            if path.contains("nginx") && release.values["controller"].is_object() {
                release.chart = ChartReference::called(NGINX);
            }
        }
        let origin = if chart.is_some() {
            ReleaseOrigin::OwnChart
        } else {
            ReleaseOrigin::ValuesAlone
        };
        self.releases.push(PendingRelease {
            origin,
            ..PendingRelease::new(release, deployer)
        });
    }

    pub fn install_all(&mut self) {
        let pending = std::mem::take(&mut self.releases);
        let attempts = self.render_all(&pending);
        for (pending, attempt) in pending.into_iter().zip(attempts) {
            self.install(pending, attempt, 0);
        }
    }

    fn render_all(&self, pending: &[PendingRelease]) -> Vec<Attempt> {
        let search = self.search;
        let is_needed = search.is_about_hosts() || search.config.runs(|overlay| overlay.scope == Scope::ChecksCluster);
        let Some(helm) = search.helm.as_ref().filter(|_| is_needed) else {
            return pending.iter().map(|_| Err(None)).collect();
        };
        let is_rendered =
            |one: &PendingRelease| matches!(one.origin, ReleaseOrigin::Deployer | ReleaseOrigin::OwnChart);
        let mut charts = HashMap::<_, Result<ReleaseChart, Problem>>::new();
        for chart in pending
            .iter()
            .filter(|one| is_rendered(one))
            .map(|one| &one.release.chart)
        {
            charts.entry(key_of(chart)).or_insert_with(|| helm.chart_of(chart));
        }
        let render = |one: &PendingRelease| -> Attempt {
            let chart = charts
                .get(&key_of(&one.release.chart))
                .filter(|_| is_rendered(one))
                .ok_or(None)?;
            let chart = chart.as_ref().map_err(|problem| problem.clone())?;
            if one.release.unread.iter().any(|problem| problem.severity.is_some()) {
                return Err(Some(Problem::new("its values are broken").help("correct them")));
            }
            let arguments = if one.origin == ReleaseOrigin::OwnChart {
                &search.settings.helm_args[..]
            } else {
                &[]
            };
            Ok((
                helm.render_release(&one.release, chart, arguments)?,
                chart.missing.clone(),
            ))
        };
        pending.par_iter().map(render).collect()
    }

    fn install(&mut self, pending: PendingRelease, attempt: Attempt, depth: usize) {
        let PendingRelease {
            release,
            deployer,
            origin,
        } = pending;
        let part = self.add_part(format!("the release {}/{}", release.namespace, release.name), &deployer);
        let by_hand = matches!(origin, ReleaseOrigin::OwnChart | ReleaseOrigin::ValuesAlone) && depth == 0;
        for path in release
            .files()
            .chain(release.chart.folder.as_deref())
            .filter(|_| !by_hand)
        {
            self.reach(path, part);
        }
        let subcharts = umbrella::subcharts(&release, &self.around(&deployer));
        let mut content = ReleasePart {
            release,
            site: deployer.site.clone(),
            objects: Vec::new(),
            is_by_hand: origin != ReleaseOrigin::Deployer,
            stands_for_controller: false,
        };
        let keys: Vec<&str> = subcharts.iter().map(|subchart| subchart.key.as_str()).collect();
        let missing = match attempt {
            Ok((objects, missing)) => {
                self.take_rendered(part, &mut content, objects, &deployer);
                let unseen = self.left_out_of_render(&content, &keys);
                self.parts[part].unseen.extend(unseen);
                Ok(missing)
            }
            Err(problem) => {
                if origin == ReleaseOrigin::Deployer && depth == 0 && self.parts[part].is_given {
                    self.loader.unexamined.note_release(deployer.object["kind"].text());
                }
                self.look_for_deployers(&content.release, &deployer);
                let unseen = self.unrendered(&content, &keys, origin, problem.as_ref());
                if let Some(problem) = problem.clone().filter(|_| !by_hand) {
                    self.report_unrendered(&content.release, &deployer, problem, &unseen);
                }
                self.parts[part]
                    .unseen
                    .extend(Some(unseen).filter(|unseen| !unseen.sites.is_empty()));
                Err(problem)
            }
        };
        let shows_controller = !self.parts[part].controller_namespaces.is_empty();
        content.stands_for_controller = is_controllers(&content.release) && !shows_controller;
        let own = &mut self.parts[part];
        own.controller_namespaces
            .extend(content.stands_for_controller.then(|| content.release.namespace.clone()));
        let serves_hosts = own.has_hosts() || !own.controller_namespaces.is_empty();
        own.identities
            .extend((depth == 0 && serves_hosts).then(|| own.name.clone()));
        let is_told = |problem: &&Problem| {
            depth == 0 && (serves_hosts || problem.severity.is_some() || self.search.settings.routes)
        };
        let (broken, unread): (Vec<&Problem>, Vec<_>) = content
            .release
            .unread
            .iter()
            .filter(is_told)
            .partition(|problem| problem.severity.is_some());
        let more = (unread.len() > 1).then(|| {
            format!(
                "; {} of its values cannot be read either",
                plural(unread.len() - 1, "more source")
            )
        });
        let first = unread.first().map(|first| Problem {
            message: format!("{}{}", first.message, more.unwrap_or_default()),
            ..(*first).clone()
        });
        for problem in broken.into_iter().cloned().chain(first) {
            self.report(&deployer, code::RELEASE_VALUES_UNREAD, problem);
        }
        self.parts[part].content = PartContent::Release(Box::new(content));

        for release in subcharts
            .into_iter()
            .filter_map(|subchart| subchart.release)
            .filter(|_| depth < DEEPEST)
        {
            let why = match &missing {
                Ok(missing) if missing.contains_key(&release.chart.name) => missing.get(&release.chart.name).cloned(),
                Ok(_) if shows_controller || !is_controllers(&release) => {
                    release.chart.folder.iter().for_each(|folder| self.reach(folder, part));
                    continue;
                }
                Ok(_) => None,
                Err(problem) => problem.clone(),
            };
            if self.loader.refusal.is_none() {
                self.install(
                    PendingRelease {
                        release,
                        deployer: deployer.clone(),
                        origin,
                    },
                    Err(why),
                    depth + 1,
                );
            }
        }
    }

    fn take_rendered(
        &mut self,
        part: usize,
        content: &mut ReleasePart,
        objects: Vec<ReleaseObject>,
        deployer: &Deployer,
    ) {
        let placed = |(value, template): ReleaseObject| {
            (
                with_namespace(&value, &content.release.namespace).unwrap_or(value),
                template,
            )
        };
        content.objects = objects.into_iter().map(placed).collect();
        for (position, (value, _)) in content.objects.iter().enumerate() {
            let holder = Deployer::of_file(content.site_of_object(position), &deployer.file, part);
            self.take_in(Arc::new(value.clone()), holder);
        }
    }

    /// The hosts that its values and its own templates name. `subcharts` are the keys of theirs.
    fn unrendered(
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
    fn left_out_of_render(&self, content: &ReleasePart, subcharts: &[&str]) -> Option<Unseen> {
        let unread = content.release.unread.first()?;
        let routes = content
            .objects
            .iter()
            .filter(|(object, _)| named_hosts::is_route_kind(object["kind"].text()));
        let rendered: HashSet<String> = routes
            .flat_map(|(object, _)| named_hosts::in_manifest(object))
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
    fn look_for_deployers(&mut self, release: &Release, deployer: &Deployer) {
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

    fn report_unrendered(&mut self, release: &Release, deployer: &Deployer, problem: Problem, unseen: &Unseen) {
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
