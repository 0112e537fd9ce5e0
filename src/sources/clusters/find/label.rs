//! Which cluster an entry point is for, by the config or else by the names of its folders.

use std::collections::HashSet;

use super::entries::{EntryKind, EntryPoint};
use super::repository::RepositoryFiles;
use crate::config::Config;
use crate::deployers::KnownBy;
use crate::engine::{named_cluster, named_stage};
use crate::model::file_names::{common_length, is_inside, normalised};
use crate::model::{Finding, code};
use crate::sources::clusters::part::Part;

pub struct StartedEntry {
    pub point: EntryPoint,
    /// Several if the config gives it to several clusters.
    pub labels: Vec<String>,
    pub grounds: Grounds,
    /// None if it was not started.
    pub part: Option<usize>,
    /// It holds a Flux Kustomization, an Application or a helmfile.
    pub deploys: bool,
    pub deploys_folders: bool,
    /// It leads to an object of the paths given.
    pub has_inputs: bool,
}

/// What a label rests on, the weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grounds {
    /// As in `ingress-prod.yaml`.
    FileName,
    /// Two such may be namespaces of one cluster.
    Stage,
    /// Its API server's. A cluster that is known by name may be the same.
    Address,
    Cluster,
    Config,
}

impl Grounds {
    pub fn of(known_by: KnownBy) -> Self {
        match known_by {
            KnownBy::Name => Self::Cluster,
            KnownBy::Address => Self::Address,
            KnownBy::Guess => Self::Stage,
        }
    }

    pub fn known_by(self) -> KnownBy {
        match self {
            Self::Config | Self::Cluster => KnownBy::Name,
            Self::Address => KnownBy::Address,
            Self::Stage | Self::FileName => KnownBy::Guess,
        }
    }
}

impl EntryPoint {
    /// What a deployer would name to deploy it.
    pub fn deployed_path(&self) -> &str {
        if let EntryKind::Chart(folder) = &self.kind {
            folder
        } else {
            &self.path
        }
    }

    /// The folders that lead to it, and the name of its file without the suffix.
    fn steps(&self) -> (Vec<String>, Option<String>) {
        let mut steps: Vec<String> = self
            .path
            .split('/')
            .filter(|step| !step.is_empty())
            .map(str::to_owned)
            .collect();
        let is_folder =
            matches!(self.kind, EntryKind::Kustomization(_)) || self.kind == EntryKind::Chart(self.path.clone());
        let file = steps.pop_if(|_| !is_folder);
        let stem = |file: String| {
            file.trim_end_matches(".gotmpl")
                .rsplit_once('.')
                .map_or(file.clone(), |(stem, _)| stem.to_owned())
        };
        (steps, file.map(stem))
    }

    pub fn all_steps(&self) -> Vec<String> {
        let (folders, stem) = self.steps();
        folders.into_iter().chain(stem).collect()
    }
}

/// The clusters that the config gives a path or a destination to.
pub fn stated(config: &Config, fits: impl Fn(&str) -> bool) -> Vec<String> {
    let has_it = |paths: &Vec<String>| paths.iter().any(|path| fits(&normalised(path)));
    config
        .clusters
        .iter()
        .filter(|(_, paths)| has_it(paths))
        .map(|(name, _)| name.clone())
        .collect()
}

/// Those that it gives a file or a folder to.
pub fn stated_for(config: &Config, name: &str) -> Vec<String> {
    let path = config.base_folder.path_to(name);
    stated(config, |member| is_inside(&path, member))
}

pub fn labelled(points: Vec<EntryPoint>, config: &Config) -> Vec<StartedEntry> {
    // The folders that lead to the repository say nothing of its clusters.
    let first = points.first().map(|point| point.steps().0).unwrap_or_default();
    let common = points
        .iter()
        .map(|point| common_length(&first, &point.steps().0))
        .min()
        .unwrap_or(0);
    let label = |point: EntryPoint| {
        let (folders, stem) = point.steps();
        // A helmfile or a deployer's file may be all of a cluster, as in clusters/prod.yaml.
        let named = if point.kind == EntryKind::Helmfile {
            point.all_steps()
        } else {
            folders.clone()
        };
        let last_word = stem
            .as_ref()
            .and_then(|stem| stem.rsplit(['-', '_', '.']).next())
            .map(str::to_owned);
        let of_cluster = named_cluster(&named)
            .map(|(name, is_sure)| (name, if is_sure { Grounds::Cluster } else { Grounds::Stage }));
        let guess = of_cluster
            .or(named_stage(&folders[common..]).map(|stage| (stage, Grounds::Stage)))
            .or(named_stage(last_word.as_slice()).map(|stage| (stage, Grounds::FileName)));
        let (labels, grounds) = match (stated_for(config, &point.path), guess) {
            (labels, _) if !labels.is_empty() => (labels, Grounds::Config),
            (_, Some((label, grounds))) => (vec![label.to_owned()], grounds),
            (_, None) => (Vec::new(), Grounds::FileName),
        };
        StartedEntry {
            point,
            labels,
            grounds,
            part: None,
            deploys: false,
            deploys_folders: false,
            has_inputs: false,
        }
    };
    points.into_iter().map(label).collect()
}

/// A misspelt member would leave its part out of the cluster.
pub fn unknown_members(config: &Config, repository: &RepositoryFiles, parts: &[Part]) -> Vec<Finding> {
    let destinations: HashSet<&str> = parts
        .iter()
        .filter_map(|part| Some(part.destination.as_ref()?.name.as_str()))
        .collect();
    let is_known = |member: &str| {
        let path = config.base_folder.resolve(member);
        destinations.contains(member) || !repository.files_below(&path).is_empty() || repository.text(&path).is_some()
    };
    let members = config
        .clusters
        .iter()
        .flat_map(|(name, members)| members.iter().map(move |member| (name, member)));
    let finding = |(name, member): (&String, &String)| {
        let message = format!(
            "the config lists {member} for the cluster {name}, but that is neither a path with manifests nor a destination"
        );
        Finding::new(code::DEPLOYER_PATH_MISSING, message)
            .help("correct it; a path counts from the working folder, or in .lbfix.yaml from its own")
    };
    members
        .filter(|(_, member)| !is_known(&normalised(member)))
        .map(finding)
        .collect()
}
