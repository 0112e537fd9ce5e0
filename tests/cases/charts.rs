//! The charts' findings and changes, with renders that Helm gave earlier. tests/hosts/charts.rs runs Helm itself.
//!
//! lbfix finds this test program on its PATH under the name `helm`. A render is filed under a checksum of all that
//! Helm was given, so one that lbfix now asks for otherwise is missing, and `scripts/renew-renders` records it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use crate::support::case::Case;
use crate::support::report::preview_faults;
use crate::support::{self, command};

/// The folder with a file for each render.
const RENDERS: &str = "LBFIX_RENDERS";
/// The real Helm, while recording.
const RECORD_WITH: &str = "LBFIX_RECORD_WITH";
/// A folder in that, with an empty file for each render that was asked for.
const ASKED: &str = "asked";
const MISSING: &str = "missing";

/// By checksum: whether Helm succeeded, and what it printed.
type Recording = BTreeMap<String, (bool, String)>;

fn recording_of(case: &Case) -> PathBuf {
    support::repository().join(format!("testdata/renders/{}.json", case.name))
}

pub fn faults(case: &Case) -> Vec<String> {
    let (folder, renders) = (case.unpack(), tempfile::tempdir().unwrap());
    let programs = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(env::current_exe().unwrap(), programs.path().join("helm")).unwrap();
    fs::create_dir(renders.path().join(ASKED)).unwrap();
    let is_recording = env::var_os(RECORD_WITH).is_some();
    if !is_recording {
        let recording: Recording = serde_json::from_str(&support::read(recording_of(case))).unwrap();
        for (checksum, render) in recording {
            fs::write(renders.path().join(checksum), serde_json::to_vec(&render).unwrap()).unwrap();
        }
    }

    let mut lbfix = command::lbfix();
    lbfix
        .args(case.chart_args(true))
        .args(["--diff", "--verbose"])
        .current_dir(&folder);
    let preview = command::run(lbfix.env("PATH", programs.path()).env(RENDERS, renders.path()), "");
    if renders.path().join(MISSING).exists() {
        return vec!["lbfix asks for a render that is not recorded; run scripts/renew-renders".to_owned()];
    }
    if is_recording {
        let entry = |file: PathBuf| {
            (
                file.file_name().unwrap().to_string_lossy().into_owned(),
                serde_json::from_str(&support::read(file)).unwrap(),
            )
        };
        let recording: Recording = support::entries(renders.path())
            .into_iter()
            .filter(|path| path.is_file())
            .map(entry)
            .collect();
        fs::write(
            recording_of(case),
            serde_json::to_string_pretty(&recording).unwrap() + "\n",
        )
        .unwrap();
    }

    preview_faults(case, preview)
}

/// None unless this program was started as `helm template CHART --values FILE ...`.
pub fn act_as_helm() -> Option<ExitCode> {
    let renders = PathBuf::from(env::var_os(RENDERS)?);
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut checksum = flate2::Crc::new();
    add_files(&mut checksum, Path::new(&arguments[1]));
    checksum.update(&fs::read(&arguments[3]).unwrap());
    checksum.update(arguments[4..].join("\0").as_bytes());
    // A chart with a random value renders otherwise each time, and lbfix renders twice to find that out.
    let mut names = (0..).map(|count| format!("{:08x}-{count}", checksum.sum()));
    let is_free = |name: &String| fs::File::create_new(renders.join(ASKED).join(name)).is_ok();
    let file = renders.join(names.find(is_free).unwrap());

    let (is_ok, text): (bool, String) = if let Some(helm) = env::var_os(RECORD_WITH) {
        let run = command::run(Command::new(helm).args(&arguments), "");
        let render = (
            run.is_ok(),
            if run.is_ok() {
                run.stdout
            } else {
                run.stderr.replace(&arguments[1], ".")
            },
        );
        fs::write(file, serde_json::to_vec(&render).unwrap()).unwrap();
        render
    } else if let Ok(bytes) = fs::read(file) {
        serde_json::from_slice(&bytes).unwrap()
    } else {
        fs::write(renders.join(MISSING), "").unwrap();
        (false, MISSING.to_owned())
    };
    let mut out: Box<dyn Write> = if is_ok {
        Box::new(std::io::stdout())
    } else {
        Box::new(std::io::stderr())
    };
    out.write_all(text.as_bytes()).unwrap();
    Some(if is_ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn add_files(checksum: &mut flate2::Crc, folder: &Path) {
    for entry in support::entries(folder) {
        checksum.update(entry.file_name().unwrap().as_encoded_bytes());
        if entry.is_dir() {
            add_files(checksum, &entry)
        } else {
            checksum.update(&fs::read(&entry).unwrap())
        }
    }
}
