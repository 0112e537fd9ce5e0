//! Text that a config brings in through `file` or `inline`.

use std::io;
use std::path::{Path, PathBuf};

use crate::model::{Finding, code};
use crate::yaml::split::{Piece, split};
use crate::yaml::{self, Locator, Parsed};

pub type ReadFile<'a> = &'a (dyn Fn(&Path) -> io::Result<Vec<u8>> + Sync);

pub struct SourceFile {
    /// The file's name, or `<inline>`.
    pub name: String,
    pub text: String,
}

impl SourceFile {
    pub fn read(path: &Path, read: ReadFile) -> Result<Self, Finding> {
        Self::decode(path, read(path))
    }

    fn decode(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<Self, Finding> {
        let name = path.display().to_string();
        let unreadable = |error| Finding::new(code::IO_ERROR, format!("cannot read {name}: {error}"));
        let bytes = bytes.map_err(|error| unreadable(error).help("check the path and its permissions"))?;
        Ok(Self {
            text: yaml::decode_file(&name, bytes)?.0,
            name,
        })
    }

    /// Every document, empty ones included, with spans that count from the start of its body.
    pub fn documents(&self) -> Result<Vec<(Piece, Parsed)>, Finding> {
        let parse = |piece: Piece| match yaml::parse_with_spans(&self.text[piece.body.clone()]) {
            Ok(parsed) => Ok((piece, parsed)),
            Err(error) => Err(self.locator(&piece).refusal(error)),
        };
        split(&self.text).into_iter().map(parse).collect()
    }

    pub fn locator(&self, piece: &Piece) -> Locator<'_> {
        Locator::new(&self.name, &self.text[piece.body.clone()], piece.line)
    }
}

pub struct Loader<'a> {
    pub read: ReadFile<'a>,
    /// Where a relative `file` is looked for, in order.
    pub folders: Vec<PathBuf>,
}

impl Loader<'_> {
    /// The text of whichever of the two options is given.
    pub fn load(&self, file: Option<&str>, inline: Option<&str>) -> Result<Option<SourceFile>, Finding> {
        let at_file = |mut finding: Finding| {
            finding.field = "file".into();
            finding
        };
        match (file, inline) {
            (None, None) => Ok(None),
            (None, Some(text)) => Ok(Some(SourceFile {
                name: "<inline>".to_owned(),
                text: text.to_owned(),
            })),
            (Some(_), Some(_)) => Err(at_file(
                Finding::new(code::BAD_CONFIG, "`file` and `inline` are both given").help("keep one of them"),
            )),
            (Some(file), None) => {
                let mut attempts = self
                    .folders
                    .iter()
                    .map(|folder| folder.join(file))
                    .map(|path| ((self.read)(&path), path));
                let is_missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
                match attempts.find(|(bytes, _)| !bytes.as_ref().is_err_and(is_missing)) {
                    Some((bytes, path)) => SourceFile::decode(&path, bytes).map(Some).map_err(at_file),
                    None => Err(at_file(Finding::new(code::IO_ERROR, format!("cannot read {file}: there is no such file")).help(
                        "`file` is relative to the config's folder, else to the working folder; or give the text as `inline`",
                    ))),
                }
            }
        }
    }
}
