//! Keeps examples/ true: each README's command must print the output.yaml and report.txt beside it, or the file that it names.
//!
//! scripts/renew-examples rewrites those files.

mod support;

use std::path::{Path, PathBuf};

use support::{command, outdated};

fn examples() -> Vec<PathBuf> {
    let mut folders = support::entries(&support::repository().join("examples"));
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty());
    folders
}

#[derive(Default)]
struct Line {
    args: Vec<String>,
    stdin: Option<String>,
    stdout: Option<String>,
}

/// The first `lbfix` command in one of the README's `sh` blocks.
fn command_in(readme: &str) -> Option<Line> {
    let joined = readme.replace("\\\n", " ");
    let blocks = joined
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let text = blocks
        .flat_map(str::lines)
        .find_map(|line| line.strip_prefix("lbfix "))?;
    let (mut words, mut line) = (shlex::split(text)?.into_iter(), Line::default());
    while let Some(word) = words.next() {
        match word.as_str() {
            "<" => line.stdin = words.next(),
            ">" => line.stdout = words.next(),
            "2>" => _ = words.next(),
            _ => line.args.push(word),
        }
    }
    Some(line)
}

fn faults(folder: &Path) -> Vec<String> {
    let readme = support::read(folder.join("README.md"));
    let Some(line) = command_in(&readme) else {
        return vec![format!(
            "{}: README.md has no lbfix command in an sh block",
            folder.display()
        )];
    };
    let run = command::run(
        command::lbfix().args(line.args),
        &line.stdin.map(support::read).unwrap_or_default(),
    );
    if run.code != Some(readme.contains(", and exits 1.").into()) {
        return vec![format!("{}: exit {:?}:\n{}", folder.display(), run.code, run.stderr)];
    }
    let printed = match line.stdout.as_deref().filter(|name| !name.ends_with(".yaml")) {
        Some(name) => vec![(name, run.stdout + &run.stderr)],
        None => {
            assert_ne!(
                run.stdout,
                support::read(folder.join("input.yaml")),
                "{} shows no change",
                folder.display()
            );
            vec![("output.yaml", run.stdout), ("report.txt", run.stderr)]
        }
    };
    printed
        .into_iter()
        .filter_map(|(name, got)| outdated(&folder.join(name), &got))
        .collect()
}

#[test]
fn each_command_prints_the_output_and_report_beside_it() {
    // The one that needs Helm is run with the real programs.
    let streams = examples()
        .into_iter()
        .filter(|folder| !folder.ends_with("flux-repository"));
    support::assert_no_faults(&streams.flat_map(|folder| faults(&folder)).collect::<Vec<_>>());
}

#[test]
fn the_index_links_to_every_example() {
    let index = support::read("examples/README.md");
    for folder in examples() {
        let name = folder.file_name().unwrap().to_string_lossy();
        assert!(
            index.contains(&format!("]({name}/)")),
            "examples/README.md has no link to {name}/"
        );
    }
}

#[test]
fn the_picture_in_the_readme_is_the_coloured_report_of_its_command() {
    const PICTURE: &str = "examples/cluster-upgrade/report.svg";
    let readme = support::read("README.md");
    assert!(readme.contains(&format!("]({PICTURE})")));
    let args = command_in(&readme).unwrap().args;
    let run = command::run(command::lbfix().args(args).args(["--color", "always"]), "");
    assert!(run.is_ok() && run.stderr.contains('\u{1b}'), "{}", run.stderr);
    // The bright half of the palette reads better on black.
    let mut palette = anstyle_svg::WIN10_CONSOLE;
    palette.0.copy_within(8.., 0);
    let picture = anstyle_svg::Term::new()
        .palette(palette)
        .render_svg(run.stderr.trim_end());
    support::assert_no_faults(outdated(Path::new(PICTURE), &picture).as_slice());
}
