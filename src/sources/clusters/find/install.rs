//! The releases that the deployers ask for: rendered if that can be done, and otherwise read for their hosts.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::follow::{Deployer, Follower};
use crate::controllers::controller::NGINX;
use crate::controllers::nginx::chart::is_controllers;
use crate::deployers::{ChartReference, Release, umbrella};
use crate::model::file_names::{file_name, folder_of, joined};
use crate::model::{Fields, Path, Problem, code};
use crate::overlay::Scope;
use crate::sources::clusters::part::{PartContent, ReleasePart};
use crate::sources::clusters::site::Site;
use crate::sources::helm::{ReleaseChart, ReleaseObject, RenderTerms};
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

/// Its objects and its chart. The error is None if no render was asked for.
type RenderAttempt = Result<(Arc<[ReleaseObject]>, Arc<ReleaseChart>), Option<Problem>>;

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

    fn render_all(&self, pending: &[PendingRelease]) -> Vec<RenderAttempt> {
        let search = self.search;
        let is_needed = search.is_about_hosts() || search.config.runs(|overlay| overlay.scope == Scope::ChecksCluster);
        let Some(helm) = search.helm.as_ref().filter(|_| is_needed) else {
            return pending.iter().map(|_| Err(None)).collect();
        };
        let is_rendered =
            |one: &PendingRelease| matches!(one.origin, ReleaseOrigin::Deployer | ReleaseOrigin::OwnChart);
        let mut charts = HashMap::<_, Result<Arc<ReleaseChart>, Problem>>::new();
        for chart in pending
            .iter()
            .filter(|one| is_rendered(one))
            .map(|one| &one.release.chart)
        {
            charts
                .entry(key_of(chart))
                .or_insert_with(|| helm.chart_of(chart).map(Arc::new));
        }
        let render = |one: &PendingRelease| -> RenderAttempt {
            let chart = charts
                .get(&key_of(&one.release.chart))
                .filter(|_| is_rendered(one))
                .ok_or(None)?;
            let chart = chart.as_ref().map_err(|problem| problem.clone())?;
            if one.release.unread.iter().any(|problem| problem.severity.is_some()) {
                return Err(Some(Problem::new("its values are broken").help("correct them")));
            }
            let terms = RenderTerms {
                is_by_hand: one.origin == ReleaseOrigin::OwnChart,
                checks_schemas: false,
            };
            Ok((helm.render_release(&one.release, chart, terms)?, chart.clone()))
        };
        pending.par_iter().map(render).collect()
    }

    fn install(&mut self, pending: PendingRelease, attempt: RenderAttempt, depth: usize) {
        let PendingRelease {
            release,
            deployer,
            origin,
        } = pending;
        let part = self.add_part(format!("the release {}/{}", release.namespace, release.name), &deployer);
        // Its hosts may be written in the given paths though its deployer is not.
        let own_chart = release.chart.folder.as_ref().map(|folder| joined(folder, "Chart.yaml"));
        let is_given = |name: &str| self.repository.is_given(name);
        let has_given_source = release.files().chain(own_chart.as_deref()).any(is_given);
        self.parts[part].is_given |= has_given_source && self.search.is_about_hosts();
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
            chart: None,
            objects: Arc::default(),
            is_by_hand: origin != ReleaseOrigin::Deployer,
            stands_for_controller: false,
            noise: OnceLock::new(),
        };
        let keys: Vec<&str> = subcharts.iter().map(|subchart| subchart.key.as_str()).collect();
        let missing = match attempt {
            Ok((objects, chart)) => {
                (content.objects, content.chart) = (objects, Some(chart.clone()));
                self.take_rendered(part, &content, &deployer);
                let unseen = self.left_out_of_render(&content, &keys);
                self.parts[part].unseen.extend(unseen);
                Ok(chart.missing.clone())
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
        self.parts[part].content = PartContent::Release(Arc::new(content));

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

    fn take_rendered(&mut self, part: usize, content: &ReleasePart, deployer: &Deployer) {
        for (position, ReleaseObject { value, .. }) in content.objects.iter().enumerate() {
            let holder = Deployer::of_file(content.site_of_object(position), &deployer.file, part);
            self.take_in(Arc::new(value.clone()), holder);
        }
    }
}
