//! A template's output, with the place that each piece of it comes from.

use std::collections::HashSet;
use std::ops::Range;

use super::chart::{Chart, Spot};
use super::instrument::{BRANCH, CALL, MARK_END, MARK_START, RETURN, TEXT};

/// Each by its file and number.
pub type Branches = HashSet<(usize, usize)>;

#[derive(Clone, Debug)]
pub struct TracedPiece {
    /// In the output.
    pub range: Range<usize>,
    /// The start of the text, or of the action that printed it.
    pub from: Spot,
    pub is_literal: bool,
    /// The call in the template itself, if a helper gave the piece.
    pub call: Option<Spot>,
    /// Counts the outermost actions as they run, so that the pieces of one call can be told from those of the next.
    pub turn: usize,
}

impl TracedPiece {
    /// Where a byte of the output stands, or the action that printed it.
    pub fn spot(&self, at: usize) -> Spot {
        Spot {
            at: self.from.at + if self.is_literal { at - self.range.start } else { 0 },
            ..self.from
        }
    }

    /// The action in the template itself that printed it.
    pub fn outer_action(&self) -> Option<Spot> {
        self.call.or((!self.is_literal).then_some(self.from))
    }
}

#[derive(Default)]
pub struct Trace {
    pub text: String,
    /// None is empty, and they cover the text.
    pieces: Vec<TracedPiece>,
}

impl Trace {
    /// Reads what an instrumented template printed, and notes the branches that ran.
    pub fn of(marked: &str, chart: &Chart, ran: &mut Branches) -> Option<Self> {
        let mut trace = Self::default();
        let mut calls: Vec<Spot> = Vec::new();
        let mut turn = 0;
        for part in marked.split(MARK_START).skip(1) {
            let (mark, text) = part.split_once(MARK_END)?;
            // Helm takes this out of all output.
            let text = text.replace("<no value>", "");
            let (file, number) = mark.get(1..)?.split_once(':')?;
            let from = Spot {
                file: file.parse().ok()?,
                at: number.parse().ok()?,
            };
            let template = chart.template(from.file)?;
            let letter = mark.chars().next()?;
            turn += usize::from(calls.is_empty());
            let mut literal = 0;
            match letter {
                BRANCH => drop(ran.insert((from.file, from.at))),
                CALL => calls.push(from),
                RETURN => drop(calls.pop()),
                TEXT => literal = shared_line(&text, template.text.get(from.at..)?),
                _ => drop(template.action_at(from.at)?),
            }
            let call = calls.first().copied();
            trace.push(
                &text[..literal],
                TracedPiece {
                    range: 0..0,
                    from,
                    is_literal: true,
                    call,
                    turn,
                },
            );
            // What follows a helper's text is the work of the `indent` or `quote` of its call.
            let printer = if matches!(letter, BRANCH | RETURN | TEXT) {
                calls.last().copied()
            } else {
                Some(from)
            };
            let piece = printer.map(|from| TracedPiece {
                range: 0..0,
                from,
                is_literal: false,
                call,
                turn,
            });
            match piece {
                Some(piece) => trace.push(&text[literal..], piece),
                None if literal < text.len() => return None,
                None => {}
            }
        }
        Some(trace)
    }

    fn push(&mut self, text: &str, piece: TracedPiece) {
        if !text.is_empty() {
            self.pieces.push(TracedPiece {
                range: self.text.len()..self.text.len() + text.len(),
                ..piece
            });
            self.text.push_str(text);
        }
    }

    /// The pieces that overlap a range.
    pub fn pieces(&self, range: Range<usize>) -> &[TracedPiece] {
        let from = self.pieces.partition_point(|piece| piece.range.end <= range.start);
        let to = self.pieces.partition_point(|piece| piece.range.start < range.end);
        &self.pieces[from..to.max(from)]
    }

    pub fn piece_at(&self, at: usize) -> Option<&TracedPiece> {
        self.pieces(at..at + 1).first()
    }

    /// Where a range stands, if it is all of one piece of text.
    pub fn literal(&self, range: Range<usize>) -> Option<Spot> {
        let piece = self.piece_at(range.start)?;
        (piece.is_literal && range.end <= piece.range.end).then(|| piece.spot(range.start))
    }

    /// Cut as Helm does: at each line that starts with `---`, and without the space in front.
    pub fn documents(&self) -> Vec<Self> {
        let text = &self.text;
        let separators = text
            .match_indices("---")
            .map(|(at, _)| at)
            .filter(|&at| at == 0 || text[..at].ends_with('\n'));
        let mut start = 0;
        let mut documents = Vec::new();
        for end in separators.chain([text.len()]) {
            documents.push(self.part(end - text[start..end].trim_start().len()..end));
            start = (end + 3).min(text.len());
        }
        documents
    }

    fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        for piece in self.pieces(range.clone()).iter().filter(|_| !range.is_empty()) {
            let kept = piece.range.start.max(range.start)..piece.range.end.min(range.end);
            part.push(
                &self.text[kept.clone()],
                TracedPiece {
                    from: piece.spot(kept.start),
                    ..piece.clone()
                },
            );
        }
        part
    }
}

/// How much of the output's first line is the source's text.
fn shared_line(output: &str, source: &str) -> usize {
    let line = output.split_inclusive('\n').next().unwrap_or_default();
    line.chars()
        .zip(source.chars())
        .take_while(|(a, b)| a == b)
        .map(|(c, _)| c.len_utf8())
        .sum()
}
