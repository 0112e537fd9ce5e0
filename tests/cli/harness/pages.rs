//! Runs the commands that the manual shows.
//!
//! Each `sh` block must exit 0. A page's blocks run in order, in a copy of the repository, after any earlier `yaml`
//! block that starts with `# file: PATH` has been saved. What cannot run in a test belongs in a `text` block.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{REPOSITORY, Sandbox};

/// Commands that build or test lbfix; CI and the `install` tests run those.
const RUN_ELSEWHERE: [&str; 6] = ["cargo ", "git clone", "scripts/", "bench/", ".ci/", "packaging/"];
/// Its commands need a container engine, and the `install` tests run them.
pub const OF_THE_IMAGE: &str = "docs/image.md";

pub struct Page {
    pub name: String,
    pub text: String,
}

pub struct Block {
    pub line: usize,
    pub language: String,
    pub text: String,
}

pub fn all() -> Vec<Page> {
    let (mut pages, mut paths) = (
        Vec::new(),
        ["docs", "README.md", "CONTRIBUTING.md"].map(PathBuf::from).to_vec(),
    );
    while let Some(path) = paths.pop() {
        let full = Path::new(REPOSITORY).join(&path);
        if full.is_dir() {
            paths.extend(
                fs::read_dir(full)
                    .unwrap()
                    .map(|entry| path.join(entry.unwrap().file_name())),
            );
        } else if let (Ok(text), true) = (
            fs::read_to_string(full),
            path.extension().is_some_and(|end| end == "md"),
        ) {
            pages.push(Page {
                name: path.display().to_string(),
                text,
            });
        }
    }
    pages
}

pub fn named(name: &str) -> Page {
    Page {
        name: name.to_owned(),
        text: fs::read_to_string(Path::new(REPOSITORY).join(name)).unwrap(),
    }
}

impl Page {
    /// The text of the block that is saved under this path.
    pub fn file(&self, path: &str) -> String {
        self.blocks()
            .into_iter()
            .find(|block| block.path() == Some(path))
            .unwrap()
            .text
    }

    pub fn blocks(&self) -> Vec<Block> {
        let (mut blocks, mut lines) = (Vec::new(), self.text.lines().zip(1..));
        while let Some((line, number)) = lines.next() {
            if let Some((indent, language)) = line.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) {
                let body = lines
                    .by_ref()
                    .map(|(line, _)| line)
                    .take_while(|line| line.trim() != "```");
                let text = body
                    .map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line)))
                    .collect();
                blocks.push(Block {
                    line: number,
                    language: language.to_owned(),
                    text,
                });
            }
        }
        blocks
    }

    /// Runs the blocks that need a host program, or else those that need none. Returns how many ran.
    pub fn run(&self, sandbox: &Sandbox, with_hosts: bool) -> usize {
        let host = Regex::new(r"(?m)(^|[|;&(])\s*(kustomize|kubectl|helm|helmfile|flux|kpt|yq)\s").unwrap();
        self.run_chosen(sandbox, |block| {
            self.name != OF_THE_IMAGE && host.is_match(&block.text) == with_hosts
        })
    }

    pub fn run_all(&self, sandbox: &Sandbox) -> usize {
        self.run_chosen(sandbox, |_| true)
    }

    fn run_chosen(&self, sandbox: &Sandbox, is_wanted: impl Fn(&Block) -> bool) -> usize {
        let is_chosen = |block: &Block| block.language == "sh" && is_wanted(block);
        let blocks = self.blocks();
        let count = blocks.iter().filter(|block| is_chosen(block)).count();
        if count == 0 {
            return 0;
        }
        let copy = r#"for part in plugin.yaml docs examples overlays packaging testdata; do
            if [ -e "$REPOSITORY/$part" ]; then cp -R "$REPOSITORY/$part" .; fi; done; git init -q; git add ."#;
        sandbox.run(copy).exits(0);
        for block in &blocks {
            if let Some(path) = block.path() {
                sandbox.write(path, &block.text);
            } else if is_chosen(block) {
                sandbox
                    .run(&format!("# {}:{}\n{}", self.name, block.line, block.script()))
                    .exits(0);
            }
        }
        sandbox
            .run(&format!(
                "git diff --exit-code # {} must not rewrite a tracked file",
                self.name
            ))
            .exits(0);
        count
    }
}

impl Block {
    fn path(&self) -> Option<&str> {
        self.text.lines().next()?.strip_prefix("# file: ")
    }

    fn script(&self) -> String {
        let cargo_run = Regex::new(r"cargo run( --?[a-z]+)* --( |\n)").unwrap();
        let text = cargo_run.replace_all(&self.text, "lbfix$2");
        let line = |line: &str| match RUN_ELSEWHERE.iter().find(|start| line.starts_with(**start)) {
            Some(start) if start.ends_with('/') => {
                format!("test -x \"$REPOSITORY/{}\"\n", line.split_whitespace().next().unwrap())
            }
            Some(_) => String::new(),
            None => format!("{line}\n"),
        };
        text.lines().map(line).collect()
    }
}
