//! The new value of a list. Every item gets a hint, as the pairing with the old items is known exactly.

use serde_json::Value;

use crate::engine::Moves;
use crate::input::Slot;
use crate::model::{Id, Path};
use crate::output::results::Results;

/// A changed object, with its paths in the list as read and as written.
pub struct Changed {
    pub id: Id,
    /// Of an added object, its neighbour's.
    pub was: Path,
    /// None for a removed object.
    pub now: Option<Path>,
}

pub struct Assembly {
    pub list: Value,
    pub moves: Moves,
    pub changed: Vec<Changed>,
}

/// `shell` is the list with no items.
pub fn assemble(shell: Value, slots: &[Slot], results: &Results) -> Assembly {
    let mut assembler = Assembler {
        results,
        moves: Moves::default(),
        changed: Vec::new(),
    };
    let list = assembler.list(shell, slots, &Path::default(), &Path::default());
    Assembly {
        list,
        moves: assembler.moves,
        changed: assembler.changed,
    }
}

struct Assembler<'a> {
    results: &'a Results<'a>,
    moves: Moves,
    changed: Vec<Changed>,
}

impl Assembler<'_> {
    fn list(&mut self, mut shell: Value, slots: &[Slot], was: &Path, now: &Path) -> Value {
        let was = was.at("items");
        let now = now.at("items");
        let mut items = Vec::with_capacity(slots.len());
        for (index, slot) in slots.iter().enumerate() {
            let was_at = was.index(index);
            let now_at = now.index(items.len());
            match slot {
                Slot::Object(id) | Slot::LooseFile(id) => {
                    self.objects(*id, &was_at, &now, &mut items);
                    continue;
                }
                Slot::List(list) => items.push(self.list(list.shell.clone(), &list.items, &was_at, &now_at)),
                Slot::Other(value) => items.push((**value).clone()),
            }
            self.moves.insert(now_at, was_at);
        }
        if let Some(slot) = shell.get_mut("items").filter(|slot| slot.is_array()) {
            *slot = Value::Array(items);
        }
        shell
    }

    /// Appends the object and those added next to it to `items`, which stand at `list`.
    fn objects(&mut self, own: Id, was: &Path, list: &Path, items: &mut Vec<Value>) {
        for id in self.results.with_additions(own) {
            let history = self.results.history(id);
            let mut now = None;
            if let Some(object) = &history.current {
                let at = list.index(items.len());
                items.push(object.peek().into_owned());
                for (to, from) in history.moves.iter() {
                    self.moves.insert(at.join(&to.0), was.join(&from.0));
                }
                self.moves
                    .insert(at.clone(), if id == own { was.clone() } else { Path::default() });
                now = Some(at);
            }
            if history.has_changed() {
                self.changed.push(Changed {
                    id,
                    was: was.clone(),
                    now,
                });
            }
        }
    }
}
