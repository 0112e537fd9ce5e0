//! Runs a declarative ytt overlay on the manifests. One file is one fix: any error leaves every object as it was.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Overlay, options};
use crate::engine::{Context, Edit, Side, Stream};
use crate::model::{Finding, Id, Object, Path, Purpose, code};
use crate::patch::source::Loader;
use crate::patch::ytt::{self, DocumentOrigin, Program, YttDocument};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The overlay file.
    file: Option<String>,
    /// The overlay's text, in place of `file`.
    inline: Option<String>,
    #[serde(skip)]
    program: Option<Program>,
}

impl Overlay for Options {
    const NAME: &'static str = "ytt";
    const MANUAL: &'static str = include_str!("../../docs/overlays/ytt.md");
    const RUNS_USER_EDITS: bool = true;

    fn prepare(&mut self, loader: &Loader) -> Result<(), Finding> {
        let source = loader
            .load(self.file.as_deref(), self.inline.as_deref())?
            .ok_or_else(|| {
                options::unknown(Path::default(), "the option `file` or `inline` is required")
                    .help("name the overlay, as in `--set ytt.file=overlay.yaml`")
            })?;
        self.program = Some(ytt::parse(&source)?);
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        for program in entries.iter().filter_map(|entry| entry.program.as_ref()) {
            if let Some(finding) = program.lack_of_overlay() {
                cx.report(finding);
            }
            cx.fix(&format!("applies {}", program.name), |edit| apply(program, edit));
        }
    }
}

fn apply(program: &Program, edit: &mut Edit) -> Result<(), Finding> {
    let mut objects: Vec<Object> = edit.stream.matching(|object| object.purpose == Purpose::Manifest);
    objects.sort_by_cached_key(|object| output_position(object.id, edit.stream));
    let document = |object| YttDocument {
        origin: DocumentOrigin::Input(object),
        value: Cow::Borrowed(object.value()),
        is_protected: object.skips(Options::NAME),
    };
    let mut documents = objects.iter().map(document).collect();
    program
        .run(&mut documents)?
        .into_iter()
        .for_each(|warning| edit.report(warning));

    let has_room = |object: &Object| matches!(object.purpose, Purpose::Fragment | Purpose::LocalConfig | Purpose::Host);
    let last = objects
        .last()
        .cloned()
        .or_else(|| edit.stream.all().filter(has_room).last());
    let mut kept = HashSet::new();
    for YttDocument { value, origin, .. } in documents {
        match origin {
            DocumentOrigin::Input(object) => {
                kept.insert(object.id);
                if let Cow::Owned(value) = value {
                    edit.draft(object).value = value;
                }
            }
            DocumentOrigin::Beside(object, side) => edit.add(value.into_owned(), side, object, None),
            DocumentOrigin::Last => {
                let last = last.as_ref().ok_or_else(|| no_place(program))?;
                edit.add(value.into_owned(), Side::After, last, None);
            }
        }
    }
    for object in objects.iter().filter(|object| !kept.contains(&object.id)) {
        edit.remove(object);
    }
    Ok(())
}

/// Sorts objects as they will be written, for `overlay.index`: an added one stands beside its neighbour, not last.
fn output_position(mut id: Id, stream: &Stream) -> Vec<(Ordering, Id)> {
    let mut position = vec![(Ordering::Equal, id)];
    while let Some((neighbour, side)) = stream.history(id).beside {
        position.push((
            if side == Side::Before {
                Ordering::Less
            } else {
                Ordering::Greater
            },
            id,
        ));
        id = neighbour;
    }
    position.push((Ordering::Equal, id));
    position.reverse();
    position
}

fn no_place(program: &Program) -> Finding {
    Finding::new(
        code::YTT_FAILED,
        "the overlay adds a document, but the input has no object to put it beside",
    )
    .help("check that the command before lbfix printed its manifests")
    .in_file(&program.name)
}
