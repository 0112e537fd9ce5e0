//! The chart of a release, with all of its dependencies that can be had.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::sync::OnceLock;

use super::chart::{Chart, ChartFile, owner_of};
use super::load::LARGEST;
use super::program::Replaced;
use super::schemas;
use super::store::ChartFiles;
use crate::model::Problem;

pub struct ReleaseChart {
    pub(super) chart: Chart,
    /// The other dependencies by name, each with why. They are left out of the render.
    pub missing: HashMap<String, Problem>,
    /// Of its files, in whatever order they were read.
    pub(super) digest: u64,
    contents: OnceLock<ChartContents>,
}

/// With its subcharts, packed or not.
#[derive(Default)]
struct ChartContents {
    templates: String,
    has_schemas: bool,
}

impl ReleaseChart {
    pub(super) fn new(files: ChartFiles, missing: HashMap<String, Problem>) -> Self {
        let files: BTreeMap<String, Vec<u8>> = files.into_iter().collect();
        let mut hasher = DefaultHasher::new();
        files.hash(&mut hasher);
        let paths: Vec<String> = files.keys().cloned().collect();
        let paths: HashSet<&str> = paths.iter().map(String::as_str).collect();
        let file = |(path, bytes): (String, Vec<u8>)| {
            ChartFile::new(path.clone(), path.clone(), owner_of(&path, &paths).to_owned(), bytes)
        };
        Self {
            chart: Chart::new("", files.into_iter().map(file).collect()),
            missing,
            digest: hasher.finish(),
            contents: OnceLock::new(),
        }
    }

    fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.chart
            .files
            .iter()
            .map(|file| (file.path.as_str(), &file.bytes[..]))
    }

    /// With these files new or changed.
    pub fn with_files(&self, replaced: &Replaced) -> Self {
        let own = self.files().map(|(path, bytes)| (path.to_owned(), bytes.to_vec()));
        Self::new(own.chain(replaced.clone()).collect(), self.missing.clone())
    }

    pub(super) fn with_schemas(&self) -> io::Result<Self> {
        let files: io::Result<ChartFiles> = self
            .files()
            .map(|(path, bytes)| schemas::restored(path, bytes))
            .collect();
        Ok(Self::new(files?, HashMap::new()))
    }

    /// Its own templates by their paths, without those of its subcharts.
    pub fn own_templates(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self.chart.files.iter().filter(|file| file.owner.is_empty());
        own.filter_map(|file| Some((file.path.as_str(), file.template()?.text.as_str())))
    }

    /// Whether one of its templates has this text, or one of a subchart's.
    pub fn mentions(&self, words: &str) -> bool {
        self.contents().templates.contains(words)
    }

    pub(super) fn has_schemas(&self) -> bool {
        self.contents().has_schemas
    }

    fn contents(&self) -> &ChartContents {
        self.contents.get_or_init(|| {
            let mut contents = ChartContents::default();
            self.files().for_each(|(path, bytes)| contents.add(path, bytes));
            contents
        })
    }
}

impl ChartContents {
    fn add(&mut self, path: &str, bytes: &[u8]) {
        self.has_schemas |= schemas::name_when_restored(path).is_some();
        if schemas::is_subchart_archive(path) {
            for (path, bytes) in schemas::unpacked(bytes, &mut { LARGEST }, 0).unwrap_or_default() {
                self.add(&path, &bytes);
            }
        } else if path.contains("templates/") {
            self.templates += &String::from_utf8_lossy(bytes);
        }
    }
}
