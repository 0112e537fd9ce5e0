//! Decodes and parses the inputs, within the limits.

use std::io;

use rayon::prelude::*;

use super::screen::{self, Reason};
use super::{INPUT_LIMIT, Input, Kustomization, Origin, Spare, unreadable};
use crate::model::{Finding, code};
use crate::yaml::encoding::Encoding;
use crate::yaml::split::{Piece, split};
use crate::yaml::{self, AliasBudget, Locator, Parsed, Syntax};

/// The files that are left alone, each with the reason.
type LeftAlone = Vec<(Spare, Reason)>;

pub struct ParsedFile {
    pub name: String,
    pub text: String,
    pub encoding: Encoding,
    pub origin: Origin,
    pub documents: Vec<(Piece, Parsed)>,
}

struct DecodedFile {
    name: String,
    text: String,
    encoding: Encoding,
    origin: Origin,
    pieces: Vec<Piece>,
    /// A fault in it fails the run, unless it shows the file to be a template.
    is_required: bool,
}

enum Dropped {
    LeftAlone(Spare, Reason),
    Refused(Box<Finding>),
}

pub fn read_all(inputs: Vec<Input>) -> Result<(Vec<ParsedFile>, LeftAlone), Vec<Finding>> {
    let size = inputs.iter().map(Input::len).sum();
    let is_too_large = |input: &Input| input.contents.as_ref().is_err_and(|e| e.kind() == io::ErrorKind::FileTooLarge);
    if size > INPUT_LIMIT || inputs.iter().any(is_too_large) {
        let message = "the input is larger than the limit of 512 MiB";
        return Err(vec![Finding::new(code::LIMIT_EXCEEDED, message).help("run lbfix on one part at a time")]);
    }
    let decoded: Vec<_> = inputs.into_par_iter().map(decode).collect();

    // Values take many times the room of their text, so the limits are checked before any is built.
    let budget = AliasBudget::for_input_of(size);
    let refusals = decoded.par_iter().filter_map(|file| file.as_ref().ok()?.broken_limit(&budget)).collect();
    refuse(&budget, refusals)?;

    let budget = AliasBudget::for_input_of(size);
    let (mut parsed, mut refusals, mut left_alone) = (Vec::new(), Vec::new(), LeftAlone::new());
    for file in decoded.into_par_iter().map(|file| file?.parse(&budget)).collect::<Vec<_>>() {
        match file {
            Ok(file) => parsed.push(file),
            Err(Dropped::LeftAlone(spare, reason)) => left_alone.push((spare, reason)),
            Err(Dropped::Refused(finding)) => refusals.push(*finding),
        }
    }
    refuse(&budget, refusals)?;
    Ok((parsed, left_alone))
}

fn refuse(budget: &AliasBudget, refusals: Vec<Finding>) -> Result<(), Vec<Finding>> {
    match budget.refusal() {
        Some(error) => Err(vec![Finding::new(code::LIMIT_EXCEEDED, error.message).help(error.help)]),
        None if refusals.is_empty() => Ok(()),
        None => Err(refusals),
    }
}

fn decode(Input { name, contents, origin }: Input) -> Result<DecodedFile, Dropped> {
    let unread = |name, reason| Dropped::LeftAlone(Spare { name, text: None, origin }, reason);
    let bytes = match contents {
        _ if origin == Origin::ChartTemplate => return Err(unread(name, Reason::Template)),
        Ok(bytes) => bytes,
        Err(error) => return Err(Dropped::Refused(unreadable(&name, &error).into())),
    };
    let seems_manifest = origin == Origin::Named || screen::mentions_an_object(&bytes);
    let is_required = seems_manifest && origin != Origin::Nearby;
    match yaml::decode_file(&name, bytes) {
        Ok((text, encoding)) if origin != Origin::Found || seems_manifest || Kustomization::is_named_so(&name) => {
            let mut pieces = split(&text);
            // kubectl never sees a kustomization, and kustomize takes more than it does.
            if origin != Origin::Named && Kustomization::is_named_so(&name) {
                pieces.iter_mut().for_each(|piece| piece.syntax = Syntax::Config);
            }
            Ok(DecodedFile { pieces, name, text, encoding, origin, is_required })
        }
        Err(finding) if is_required => Err(Dropped::Refused(finding.into())),
        Ok(text) => Err(Dropped::LeftAlone(Spare { name, text: Some(text), origin }, Reason::NoManifests)),
        Err(_) => Err(unread(name, Reason::NoManifests)),
    }
}

impl DecodedFile {
    fn broken_limit(&self, budget: &AliasBudget) -> Option<Finding> {
        if !self.is_required {
            return None;
        }
        let body = |piece: &Piece| &self.text[piece.body.clone()];
        let faults = self.pieces.par_iter().filter_map(|piece| Some((piece, yaml::broken_limit(body(piece), budget)?)));
        // No early exit, so that the budget spent does not depend on the threads.
        let (piece, error) = faults.min_by_key(|(piece, _)| piece.start)?;
        Some(Locator::new(&self.name, body(piece), piece.line).refusal(error))
    }

    fn parse(self, budget: &AliasBudget) -> Result<ParsedFile, Dropped> {
        let Self { name, text, encoding, origin, pieces, is_required } = self;
        let parse = |piece: Piece| match yaml::parse(&text[piece.body.clone()], piece.syntax, budget) {
            Ok(parsed) => Ok((piece, parsed)),
            Err(error) => Err((piece, error)),
        };
        // Collected whole, so that the error reported is the first in the file whatever the threads did.
        let documents: Vec<_> = pieces.into_par_iter().map(parse).collect();
        match documents.into_iter().collect() {
            Ok(documents) => Ok(ParsedFile { name, text, encoding, origin, documents }),
            Err((piece, error))
                if origin != Origin::Named && screen::is_template(&text[piece.body.clone()], &error) =>
            {
                Err(Dropped::LeftAlone(Spare { name, text: Some((text, encoding)), origin }, Reason::Template))
            }
            Err(_) if !is_required => {
                let reason =
                    if Kustomization::is_named_so(&name) { Reason::BrokenKustomization } else { Reason::NoManifests };
                Err(Dropped::LeftAlone(Spare { name, text: Some((text, encoding)), origin }, reason))
            }
            Err((piece, error)) => {
                Err(Dropped::Refused(Locator::new(&name, &text[piece.body], piece.line).refusal(error).into()))
            }
        }
    }
}
