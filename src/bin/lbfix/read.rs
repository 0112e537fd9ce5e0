//! Finds and reads the inputs.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use lbfix::{Files, INPUT_LIMIT, Input, Origin, Outcome, Renderer, Settings};
use same_file::Handle;

use crate::limited::{read_file, read_stream};
use crate::listing::Listings;
use crate::progress::Progress;
use crate::repository::Repositories;
use crate::sources::Sources;
use crate::{chart_files, found_config, walk};

const CHART: &str = "Chart.yaml";
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct InputReader<'a> {
    progress: &'a Progress,
    sources: &'a Sources,
    /// The real paths of the folders that were given.
    walked: Vec<PathBuf>,
    /// How each of them was spelt.
    spellings: Vec<PathBuf>,
    listings: Listings,
    repositories: Repositories,
    config: Option<PathBuf>,
    /// By its real path. A walk passes it by.
    baseline: Option<PathBuf>,
    inputs: Vec<Input>,
    /// The real file behind each input's name.
    paths: HashMap<String, PathBuf>,
    /// The other way round. A file reached twice, as through a link, is read once.
    names: HashMap<PathBuf, String>,
    bytes_left: usize,
}

impl<'a> InputReader<'a> {
    pub fn new(progress: &'a Progress, sources: &'a Sources) -> Self {
        Self {
            progress,
            sources,
            walked: Vec::new(),
            spellings: Vec::new(),
            listings: Listings::default(),
            repositories: Repositories::around(&[], None),
            config: None,
            baseline: None,
            inputs: Vec::new(),
            paths: HashMap::new(),
            names: HashMap::new(),
            bytes_left: INPUT_LIMIT,
        }
    }

    /// Reads the paths, and runs lbfix on them. With `finds_config`, a `.lbfix.yaml` of theirs is the config.
    pub fn run(
        &mut self,
        paths: &[PathBuf],
        settings: &Settings,
        finds_config: bool,
        renderer: Option<&dyn Renderer>,
    ) -> Outcome {
        self.repositories = Repositories::around(paths, settings.charts.as_deref());
        let (mut paths, mut settings) = (paths.to_vec(), settings.clone());
        if finds_config && let Ok(Some(config)) = found_config::of(&paths) {
            (settings.config, settings.is_config_found) = (Some(config), true);
            // Its patterns are matched against the files' names, which must therefore show where they are.
            paths
                .iter_mut()
                .for_each(|path| *path = self.repositories.without_links(path));
        }
        self.config.clone_from(&settings.config);
        self.baseline = settings.baseline.as_deref().map(real_path);
        let inputs = self.inputs(&paths, renderer.is_some());
        self.progress.show(format!("checking {} input(s)", inputs.len()));
        lbfix::run_with(inputs, &settings, self, renderer)
    }

    fn inputs(&mut self, paths: &[PathBuf], renders: bool) -> Vec<Input> {
        if paths.is_empty() {
            self.stdin();
        }
        for path in paths {
            match path.as_os_str() == "-" {
                true => self.stdin(),
                false if path.is_dir() => self.walk(path),
                false => self.file(path, Origin::Named),
            }
        }
        self.repositories
            .roots
            .iter()
            .for_each(|root| self.listings.add_root(root.clone()));
        self.other_owners(renders);
        std::mem::take(&mut self.inputs)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.paths
            .get(name)
            .cloned()
            .unwrap_or_else(|| real_path(name.as_ref()))
    }

    fn add(&mut self, name: String, contents: io::Result<Vec<u8>>, origin: Origin) {
        self.bytes_left -= contents.as_ref().map_or(0, Vec::len);
        self.inputs.push(Input::new(name, contents, origin));
    }

    fn stdin(&mut self) {
        // A redirected file has a size, and a pipe has none.
        let size = Handle::stdin()
            .and_then(|stdin| stdin.as_file().metadata())
            .map_or(0, |file| file.len());
        let expected = usize::try_from(size).unwrap_or(0).min(self.bytes_left);
        self.add(
            "<stdin>".to_owned(),
            read_stream(io::stdin().lock(), expected, self.bytes_left),
            Origin::Named,
        );
    }

    /// Names a file by its real place, relative to the working folder, as `git apply` needs it.
    fn name(&self, real: &Path, otherwise: &Path) -> String {
        let as_given = |(walked, spelt): (&PathBuf, &PathBuf)| Some(spelt.join(real.strip_prefix(walked).ok()?));
        let shown = match real.strip_prefix(&self.repositories.working_folder) {
            Ok(inside) => inside.to_owned(),
            Err(_) => self
                .walked
                .iter()
                .zip(&self.spellings)
                .find_map(as_given)
                .unwrap_or(otherwise.to_owned()),
        };
        shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    fn file(&mut self, path: &Path, origin: Origin) {
        let real = real_path(path);
        // kustomize counts a kustomization's paths from the folder of the link, so that is a build of its own.
        let is_linked_kustomization = is_kustomization(path) && path.is_symlink();
        if is_linked_kustomization {
            let name = self.place_of(&path.to_string_lossy());
            if self.paths.insert(name.clone(), real.clone()).is_none() {
                self.add(name, read_file(path, self.bytes_left), Origin::Nearby);
            }
        }
        if self.names.contains_key(&real) {
            return;
        }
        let mut name = self.name(&real, if is_linked_kustomization { &real } else { path });
        // Two paths that are not UTF-8 can look alike, and `--write` finds a file by its name.
        while self.paths.contains_key(&name) {
            name.push(char::REPLACEMENT_CHARACTER);
        }
        let is_read = origin != Origin::ChartTemplate;
        let contents = if is_read {
            read_file(path, self.bytes_left)
        } else {
            Ok(Vec::new())
        };
        self.sources.note(&real, contents.as_deref().ok().filter(|_| is_read));
        if origin != Origin::Found {
            self.sources.note_named(&real);
        }
        self.names.insert(real.clone(), name.clone());
        self.paths.insert(name.clone(), real);
        self.add(name, contents, origin);
        self.progress.show(format!("reading file {}", self.inputs.len()));
    }

    fn walk(&mut self, folder: &Path) {
        let (mut paths, errors) = walk::entries(folder, false);
        let is_baseline = |path: &Path| {
            let baseline = self.baseline.as_ref();
            baseline.is_some_and(|baseline| baseline.file_name() == path.file_name() && *baseline == real_path(path))
        };
        paths.retain(|path| !self.repositories.is_stored(path) && !is_baseline(path));
        self.listings.add_walked(real_path(folder), folder, &paths);
        for path in paths {
            if has_known_name(&path) && path.is_file() {
                self.file(
                    &path,
                    if is_chart_template(&path) {
                        Origin::ChartTemplate
                    } else {
                        Origin::Found
                    },
                );
            }
        }
        for error in errors {
            self.add(folder.display().to_string(), Err(error), Origin::Named);
        }
        self.walked.push(real_path(folder));
        self.spellings.push(folder.to_owned());
    }

    /// What builds an input may lie outside the paths given: a kustomization above it or anywhere in its repository,
    /// or a chart with a link to it.
    fn other_owners(&mut self, renders: bool) {
        let mut folders = BTreeSet::new();
        for name in self.paths.keys() {
            folders.extend(Path::new(name).ancestors().skip(1).map(Path::to_owned));
        }
        let above = folders
            .iter()
            .flat_map(|folder| KUSTOMIZATIONS.map(|name| folder.join(name)));
        let mut found: Vec<PathBuf> = above.filter(|path| path.is_file()).collect();
        let charts: Vec<&PathBuf> = self
            .names
            .keys()
            .filter(|real| renders && real.ends_with(CHART))
            .collect();
        let owners = found
            .iter()
            .map(|path| real_path(path))
            .chain(charts.iter().map(|&chart| chart.clone()));
        let real_folders: BTreeSet<PathBuf> = owners.filter_map(|path| Some(path.parent()?.to_owned())).collect();
        let roots: BTreeSet<&Path> = real_folders
            .iter()
            .filter_map(|folder| self.repositories.root_of(folder))
            .collect();

        let leads_into_the_paths = |link: &Path| self.walked.iter().any(|walked| real_path(link).starts_with(walked));
        for root in roots {
            for path in walk::all_that(root, |entry| is_kustomization(entry.path()) || entry.path_is_symlink()) {
                if is_kustomization(&path) {
                    found.push(path);
                } else if !charts.is_empty() && leads_into_the_paths(&path) {
                    let holders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
                    found.extend(holders.map(|folder| folder.join(CHART)));
                }
            }
        }
        for path in found
            .into_iter()
            .filter(|path| path.is_file() && fs::File::open(path).is_ok())
        {
            self.file(&path, Origin::Nearby);
        }
    }
}

impl Files for InputReader<'_> {
    /// Of the FIFOs in a walk, only the config is waited for.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let real = real_path(path);
        let folder = real_folder_of(path);
        let is_in_a_walk = self.walked.iter().any(|walked| folder.starts_with(walked));
        if is_in_a_walk && self.config.as_deref() != Some(path) && walk::is_special(path) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let contents = read_file(path, INPUT_LIMIT);
        self.sources.note(&real, contents.as_deref().ok());
        self.sources.note_named(&real);
        contents
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, bool)>> {
        chart_files::all(folder, &self.repositories)
    }

    fn name_of(&self, path: &str) -> Option<String> {
        if !Path::new(path).is_file() {
            return None;
        }
        let real = self.path_of(path);
        self.sources.note_named(&real);
        Some(
            self.names
                .get(&real)
                .cloned()
                .unwrap_or_else(|| self.name(&real, &real)),
        )
    }

    fn place_of(&self, path: &str) -> String {
        let place = real_place_of(path.as_ref());
        self.names
            .get(&place)
            .cloned()
            .unwrap_or_else(|| self.name(&place, &place))
    }

    fn leads_out(&self, path: &str) -> bool {
        self.repositories.leads_out(path.as_ref())
    }

    fn roots(&self) -> Vec<String> {
        let root_of = |walked: &PathBuf| {
            let root = self
                .repositories
                .root_of(walked)
                .filter(|root| root.join(".git").exists());
            let root = root.unwrap_or(walked);
            self.name(root, root)
        };
        self.walked
            .iter()
            .map(root_of)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    fn would_ignore(&self, name: &str) -> bool {
        let path = real_place_of(name.as_ref());
        self.repositories
            .root_of(&path)
            .is_some_and(|root| walk::is_ignored(&path, root))
    }

    fn files_below(&self, folder: &str, with_hidden: bool) -> Vec<String> {
        let real = fs::canonicalize(if folder.is_empty() { "." } else { folder });
        real.map(|real| self.listings.below(&real, with_hidden))
            .unwrap_or_default()
    }

    fn names_in(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }

    fn is_named(&self, folder: &Path) -> bool {
        self.walked.contains(&real_path(folder))
    }
}

/// The file itself may be a link, or not be there.
fn real_place_of(path: &Path) -> PathBuf {
    real_folder_of(path).join(path.file_name().unwrap_or_default())
}

fn real_folder_of(path: &Path) -> PathBuf {
    real_path(
        path.parent()
            .filter(|parent| *parent != Path::new(""))
            .unwrap_or(Path::new(".")),
    )
}

fn is_kustomization(path: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|name| path.ends_with(name))
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

pub fn has_known_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let has_manifest_name = ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    has_manifest_name || path.ends_with("Kustomization") || path.ends_with("gce.conf")
}

fn is_chart_template(path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.ancestors()
        .any(|folder| folder.ends_with("templates") && folder.with_file_name(CHART).is_file())
}
