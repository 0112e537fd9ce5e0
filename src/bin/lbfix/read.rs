//! Finds and reads the inputs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use lbfix::{INPUT_LIMIT, Input, Origin};

use crate::progress::Progress;
use crate::sources::{Sources, read_file, read_stream};
use crate::walk;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Reader<'a> {
    progress: &'a Progress,
    sources: &'a Sources,
    /// The real paths of the folders that were given.
    walked: Vec<PathBuf>,
    working_folder: PathBuf,
    inputs: Vec<Input>,
    /// The real file behind each input's name.
    paths: HashMap<String, PathBuf>,
    /// A file reached twice, as through a link, is read once.
    seen: HashSet<PathBuf>,
    bytes_left: usize,
}

impl<'a> Reader<'a> {
    pub fn new(progress: &'a Progress, sources: &'a Sources) -> Self {
        let working_folder = fs::canonicalize(".").unwrap_or_default();
        Self {
            progress,
            sources,
            walked: Vec::new(),
            working_folder,
            inputs: Vec::new(),
            paths: HashMap::new(),
            seen: HashSet::new(),
            bytes_left: INPUT_LIMIT,
        }
    }

    pub fn read(&mut self, paths: &[PathBuf]) -> Vec<Input> {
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
        self.nearby_kustomizations();
        std::mem::take(&mut self.inputs)
    }

    /// Reads a file that the config or a kustomization names. Of the FIFOs in a walk, only the config is waited for.
    pub fn read_more(&self, path: &Path, config: Option<&Path>) -> io::Result<Vec<u8>> {
        let real = real_path(path);
        let folder = real_path(path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")));
        let is_in_a_walk = self.walked.iter().any(|walked| folder.starts_with(walked));
        if is_in_a_walk && config != Some(path) && walk::is_special(path) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let contents = read_file(path, INPUT_LIMIT);
        self.sources.note(&real, contents.as_deref().ok(), true);
        contents
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.paths.get(name).cloned().unwrap_or_else(|| real_path(name.as_ref()))
    }

    fn add(&mut self, name: String, contents: io::Result<Vec<u8>>, origin: Origin) {
        self.bytes_left -= contents.as_ref().map_or(0, Vec::len);
        self.inputs.push(Input::new(name, contents, origin));
    }

    fn stdin(&mut self) {
        self.add("<stdin>".to_owned(), read_stream(io::stdin().lock(), 0, self.bytes_left), Origin::Named);
    }

    /// Names a file by its real place, relative to the working folder, as `git apply` needs it.
    fn file(&mut self, path: &Path, origin: Origin) {
        let real = real_path(path);
        if !self.seen.insert(real.clone()) {
            return;
        }
        let shown = real.strip_prefix(&self.working_folder).unwrap_or(path);
        let mut name = shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        // Two paths that are not UTF-8 can look alike, and `--write` finds a file by its name.
        while self.paths.contains_key(&name) {
            name.push(char::REPLACEMENT_CHARACTER);
        }
        let is_read = origin != Origin::ChartTemplate;
        let contents = if is_read { read_file(path, self.bytes_left) } else { Ok(Vec::new()) };
        self.sources.note(&real, contents.as_deref().ok().filter(|_| is_read), origin == Origin::Named);
        self.paths.insert(name.clone(), real);
        self.add(name, contents, origin);
        self.progress.show(format!("reading file {}", self.inputs.len()));
    }

    fn walk(&mut self, folder: &Path) {
        let (paths, errors) = walk::entries(folder);
        for path in paths {
            if has_known_name(&path) && path.is_file() {
                self.file(&path, if is_chart_template(&path) { Origin::ChartTemplate } else { Origin::Found });
            }
        }
        for error in errors {
            self.add(folder.display().to_string(), Err(error), Origin::Named);
        }
        self.walked.extend(fs::canonicalize(folder));
    }

    /// The kustomization that lists an input as a patch may lie outside the paths given.
    fn nearby_kustomizations(&mut self) {
        let mut folders = BTreeSet::new();
        for name in self.paths.keys() {
            folders.extend(Path::new(name).ancestors().skip(1).map(Path::to_owned));
        }
        let candidates = folders.iter().flat_map(|folder| KUSTOMIZATIONS.map(|name| folder.join(name)));
        for path in candidates.filter(|path| path.is_file() && fs::File::open(path).is_ok()) {
            self.file(&path, Origin::Nearby);
        }
    }
}

fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

pub fn has_known_name(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    let has_manifest_name = ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    has_manifest_name || path.ends_with("Kustomization") || path.ends_with("gce.conf")
}

fn is_chart_template(path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.ancestors().any(|folder| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").is_file())
}
