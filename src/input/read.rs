//! Decodes and parses the inputs, within the limits.

use std::io;

use rayon::prelude::*;

use super::classify::{Classified, Classifier};
use super::screen::{self, WhyLeftAlone};
use super::{INPUT_LIMIT, Input, KustomizationFile, Origin, Spare, unreadable};
use crate::k8s::inspection::Inspection;
use crate::model::{Finding, OBJECTS_PER_TASK, SharedText, code};
use crate::secrets::fields::may_hold_secret;
use crate::yaml::encoding::Encoding;
use crate::yaml::split::{Piece, split};
use crate::yaml::{self, AliasBudget, Cause, Locator, OddSpot, Syntax, SyntaxError};

/// A run that breaks a limit is searched for its other faults only up to this size, so that it is refused quickly.
const MOST_BYTES_SEARCHED: usize = 16 << 20;

/// The files that are left alone, each with the reason.
type LeftAlone = Vec<(Spare, WhyLeftAlone)>;

pub struct ClassifiedFile {
    pub name: String,
    pub text: SharedText,
    pub encoding: Encoding,
    pub origin: Origin,
    pub documents: Vec<ClassifiedDocument>,
}

pub struct ClassifiedDocument {
    pub piece: Piece,
    pub content: Classified,
    pub remarks: Vec<OddSpot>,
}

struct DecodedFile {
    name: String,
    text: SharedText,
    encoding: Encoding,
    origin: Origin,
    pieces: Vec<Piece>,
    /// A fault in it fails the run, unless it shows the file to be a template.
    is_required: bool,
}

enum Dropped {
    LeftAlone(Spare, WhyLeftAlone),
    Refused(Vec<Finding>),
}

pub fn read_all(inputs: Vec<Input>, inspection: &Inspection) -> Result<(Vec<ClassifiedFile>, LeftAlone), Vec<Finding>> {
    let size = inputs.iter().map(Input::len).sum();
    let is_too_large = |input: &Input| {
        input
            .contents
            .as_ref()
            .is_err_and(|e| e.kind() == io::ErrorKind::FileTooLarge)
    };
    if size > INPUT_LIMIT || inputs.iter().any(is_too_large) {
        let message = "the input is larger than the limit of 512 MiB";
        return Err(vec![
            Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time"),
        ]);
    }
    let decoded: Vec<_> = inputs.into_par_iter().map(decode).collect();

    // Values take many times the room of their text, so the limits are checked before any is built.
    let budget = AliasBudget::for_input_of(size);
    let refusals = decoded
        .par_iter()
        .filter_map(|file| file.as_ref().ok()?.broken_limit(&budget))
        .collect();
    if let Err(mut refusals) = refuse(&budget, refusals) {
        refusals.extend(other_faults(decoded, size));
        return Err(refusals);
    }

    let budget = AliasBudget::for_input_of(size);
    let mut parsed = Vec::new();
    let mut refusals = Vec::new();
    let mut left_alone = LeftAlone::new();
    for file in decoded
        .into_par_iter()
        .map(|file| file?.parse(&budget, inspection))
        .collect::<Vec<_>>()
    {
        match file {
            Ok(file) => parsed.push(file),
            Err(Dropped::LeftAlone(spare, reason)) => left_alone.push((spare, reason)),
            Err(Dropped::Refused(findings)) => refusals.extend(findings),
        }
    }
    refuse(&budget, refusals)?;
    Ok((parsed, left_alone))
}

/// What else is wrong with a run that breaks a limit. No alias is expanded in the search.
fn other_faults(decoded: Vec<Result<DecodedFile, Dropped>>, size: usize) -> Vec<Finding> {
    let faults = |file: Result<DecodedFile, Dropped>| {
        let dropped = match file {
            Ok(_) if size > MOST_BYTES_SEARCHED => None,
            Ok(file) => file.parse(&AliasBudget::spent(), &Inspection::of([])).err(),
            Err(dropped) => Some(dropped),
        };
        if let Some(Dropped::Refused(findings)) = dropped {
            findings
        } else {
            Vec::new()
        }
    };
    decoded
        .into_par_iter()
        .flat_map_iter(faults)
        .filter(|finding| finding.code != code::LIMIT_EXCEEDED)
        .collect()
}

fn refuse(budget: &AliasBudget, mut refusals: Vec<Finding>) -> Result<(), Vec<Finding>> {
    if let Some(error) = budget.refusal() {
        // Which documents ran out of it, and so hid their other faults, depends on the threads.
        refusals.clear();
        refusals.push(Finding::new(code::LIMIT_EXCEEDED, error.message).help(error.help));
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

fn decode(Input { name, contents, origin }: Input) -> Result<DecodedFile, Dropped> {
    let unread = |name, reason| {
        Dropped::LeftAlone(
            Spare {
                name,
                text: None,
                origin,
            },
            reason,
        )
    };
    let bytes = match contents {
        _ if origin == Origin::ChartTemplate => return Err(unread(name, WhyLeftAlone::Template)),
        Ok(bytes) => bytes,
        Err(error) => return Err(Dropped::Refused(vec![unreadable(&name, &error)])),
    };
    let seems_manifest = origin == Origin::Named || screen::mentions_an_object(&bytes);
    let is_required = seems_manifest && origin != Origin::Nearby;
    match yaml::decode_file(&name, bytes).map(|(text, encoding)| (SharedText::from(text), encoding)) {
        Ok((text, encoding)) if origin != Origin::Found || seems_manifest || KustomizationFile::is_named_so(&name) => {
            let mut pieces = split(&text);
            // kubectl never sees a kustomization, and kustomize takes more than it does.
            if origin != Origin::Named && KustomizationFile::is_named_so(&name) {
                for piece in &mut pieces {
                    piece.syntax = Syntax::Config;
                }
            }
            Ok(DecodedFile {
                pieces,
                name,
                text,
                encoding,
                origin,
                is_required,
            })
        }
        Err(finding) if is_required => Err(Dropped::Refused(vec![finding])),
        Ok(text) => Err(Dropped::LeftAlone(
            Spare {
                name,
                text: Some(text),
                origin,
            },
            WhyLeftAlone::NoManifests,
        )),
        Err(_) => Err(unread(name, WhyLeftAlone::NoManifests)),
    }
}

impl DecodedFile {
    fn broken_limit(&self, budget: &AliasBudget) -> Option<Finding> {
        if !self.is_required {
            return None;
        }
        let body = |piece: &Piece| &self.text[piece.body.clone()];
        let faults = self
            .pieces
            .par_iter()
            .filter_map(|piece| Some((piece, yaml::broken_limit(body(piece), budget)?)));
        // No early exit, so that the budget spent does not depend on the threads.
        let (piece, error) = faults.min_by_key(|(piece, _)| piece.start)?;
        Some(self.refusal(piece, error))
    }

    /// A document with no `kind` of its own may be the half of a Secret that a stray `---` has cut off.
    fn refusal(&self, piece: &Piece, error: SyntaxError) -> Finding {
        let body = &self.text[piece.body.clone()];
        let mut finding = Locator::new(&self.name, body, piece.line).refusal(error);
        let is_whole = body.lines().any(|line| line.starts_with("kind:"));
        if let Some(location) = finding
            .location
            .as_mut()
            .filter(|_| !is_whole && may_hold_secret(&self.text))
        {
            location.excerpt = None;
        }
        finding
    }

    fn parse(self, budget: &AliasBudget, inspection: &Inspection) -> Result<ClassifiedFile, Dropped> {
        let read = |piece: &Piece| {
            let classifier = Classifier {
                syntax: piece.syntax,
                budget,
                inspection,
            };
            let (content, remarks) = classifier.document(self.text.part(piece.body.clone()))?;
            Ok(ClassifiedDocument {
                piece: piece.clone(),
                content,
                remarks,
            })
        };
        // Collected whole, so that the errors reported are the first in the file whatever the threads did.
        let documents: Vec<Result<_, SyntaxError>> = self
            .pieces
            .par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .map(read)
            .collect();
        let errors = self
            .pieces
            .iter()
            .zip(&documents)
            .filter_map(|(piece, read)| Some((piece, read.as_ref().err()?)));
        let unreadable = errors.clone().find(|(_, error)| error.cause != Cause::Limit);
        let beyond_limit = errors.clone().find(|(_, error)| error.cause == Cause::Limit);
        let body = |piece: &Piece| &self.text[piece.body.clone()];

        let is_template = unreadable.is_some_and(|(piece, error)| screen::is_template(body(piece), error));
        let reason = if unreadable.is_none() && beyond_limit.is_none() {
            let Self {
                name,
                text,
                encoding,
                origin,
                ..
            } = self;
            let documents = documents.into_iter().filter_map(Result::ok).collect();
            return Ok(ClassifiedFile {
                name,
                text,
                encoding,
                origin,
                documents,
            });
        } else if is_template && self.origin != Origin::Named {
            WhyLeftAlone::Template
        } else if self.is_required {
            let refusal = |(piece, error): (&Piece, &SyntaxError)| self.refusal(piece, error.clone());
            return Err(Dropped::Refused(
                beyond_limit.into_iter().chain(unreadable).map(refusal).collect(),
            ));
        } else if KustomizationFile::is_named_so(&self.name) {
            WhyLeftAlone::BrokenKustomization
        } else {
            WhyLeftAlone::NoManifests
        };
        let spare = Spare {
            name: self.name,
            text: Some((self.text, self.encoding)),
            origin: self.origin,
        };
        Err(Dropped::LeftAlone(spare, reason))
    }
}
