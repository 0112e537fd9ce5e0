//! gce.conf as a file of its own: named, met in a walk, or given to a `configMapGenerator`.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Document, Exclude, File, Input, Loaded, Origin, Slot, unreadable};
use crate::engine::Arrival;
use crate::model::file_names::{file_name, normalised};
use crate::model::loose_file::{self, GCE_CONF};
use crate::model::{Fields, Finding, Purpose, code};
use crate::patch::ini::Ini;
use crate::patch::source::ReadFile;
use crate::yaml::split::Piece;
use crate::yaml::{self, Syntax};

/// The name and key of each ConfigMap that is made of a file.
type Uses = Vec<(String, String)>;

impl Input {
    pub(super) fn is_loose(&self) -> bool {
        file_name(&self.name) == GCE_CONF && self.origin != Origin::ChartTemplate
    }
}

impl Loaded {
    /// Adds the loose files as objects, if an overlay wants them and they have a way out other than stdout.
    pub fn add_loose_files(
        &mut self,
        is_wanted: bool,
        edits_files: bool,
        exclude: &Exclude,
        read: ReadFile,
    ) -> Result<(), Finding> {
        let inputs = std::mem::take(&mut self.loose);
        if !is_wanted || !edits_files {
            let Some(named) = inputs.iter().find(|input| input.origin == Origin::Named) else {
                return Ok(());
            };
            let finding = |code, message: &str, help| {
                Finding::new(code, format!("{} {message}", named.name))
                    .help(help)
                    .in_file(&named.name)
            };
            if let Err(error) = &named.contents {
                return Err(unreadable(&named.name, error));
            } else if !edits_files {
                let help = "to ready it, run the ingress-gce overlay with --write, --diff or --check";
                return Err(finding(
                    code::BAD_YAML,
                    "is no manifest, so it cannot join the stream on stdout",
                    help,
                ));
            }
            let help = "add `--enable ingress-gce`, or give that overlay an option";
            self.findings.push(finding(
                code::FILES_LEFT_ALONE,
                "was left alone, as no overlay of this run reads it",
                help,
            ));
            return Ok(());
        }

        let mut uses = BTreeMap::<String, Uses>::new();
        let mut in_secrets = Vec::new();
        let mut reachable = Vec::new();
        for kustomization in &self.kustomizations {
            in_secrets.extend(kustomization.generator_files("secretGenerator").map(|file| file.path));
            for file in kustomization.generator_files("configMapGenerator") {
                uses.entry(file.path.clone())
                    .or_default()
                    .push((file.generator["name"].text().to_owned(), file.key.to_owned()));
                reachable.extend(kustomization.gives_as_input(&file.path).then_some(file.path));
            }
        }
        for Input { name, contents, .. } in inputs {
            let path = normalised(&name);
            // A diff would show what is meant for a Secret.
            if !in_secrets.contains(&path) {
                let bytes = contents.map_err(|error| unreadable(&name, &error))?;
                let decoded = yaml::decode_file(&name, bytes)?;
                self.add_loose_file(name, decoded, &uses.remove(&path).unwrap_or_default());
            }
        }
        for path in reachable
            .into_iter()
            .filter(|path| !in_secrets.contains(path) && !exclude.has(path))
        {
            let Some(uses) = uses.remove(&path) else { continue };
            // Most of a generator's files are something else, and need not even be text.
            let Some(decoded) = read(Path::new(&path))
                .ok()
                .and_then(|bytes| yaml::decode_file(&path, bytes).ok())
            else {
                continue;
            };
            if uses.iter().any(|(_, key)| key == GCE_CONF) || Ini::parse(&decoded.0).entries().next().is_some() {
                self.add_loose_file(path, decoded, &uses);
            }
        }
        Ok(())
    }

    fn add_loose_file(&mut self, name: String, (text, encoding): (String, yaml::encoding::Encoding), uses: &Uses) {
        let place = self.place(&name);
        let body = loose_file::new(&name, &text, uses).into();
        let id = self.add_object(Arrival {
            body,
            purpose: Purpose::LooseFile,
            place,
        });
        let piece = Piece {
            start: 0,
            body: 0..text.len(),
            line: 1,
            in_json_sequence: false,
            syntax: Syntax::Yaml,
        };
        let documents = vec![Document {
            piece,
            slot: Slot::LooseFile(id),
        }];
        self.add_file(File {
            name,
            text: text.into(),
            encoding,
            origin: Origin::Found,
            joins_stream: false,
            documents,
        });
    }
}
