//! Adds a whole object under its neighbour's conditions, or takes one out.

use super::node::TemplateNode;
use super::{Attempted, Replay};
use crate::engine::Side;
use crate::model::{Fields, ObjectName, Path};
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::template::{Keyword, ROOT};
use crate::yaml::text::{is_blank, is_comment};

impl<'a> Replay<'a> {
    pub(super) fn add_object(&mut self, side: Side) -> Attempted {
        let (anchor, keys) = self.top_keys()?;
        let newline = anchor.newline();
        let entries = self
            .after
            .fields()
            .map(|(key, _)| self.fresh_entry(&Path::default().key(key), anchor.into(), 0));
        let text = entries.collect::<Attempted<Vec<String>>>()?.join(newline);
        let subject = ObjectName::of(self.after).kind + &text;

        let end = keys
            .last()
            .and_then(|last| last.end_in(anchor.branch()))
            .filter(|&end| !anchor.template.trims_into(end));
        let first = keys
            .first()
            .filter(|first| first.branch() == anchor.branch() && is_blank(first.lead()));
        self.edits.push(match (side, first, end) {
            (Side::After, _, Some(end)) | (_, None, Some(end)) => {
                anchor.insert_lines(end, 0, &subject, &format!("---{newline}{text}"))
            }
            (_, Some(first), _) => first.insert_before(&subject, &format!("{text}{newline}---")),
            _ => {
                return Err(Obstacle::new(
                    anchor.spot(),
                    "no place beside it renders under the same conditions",
                ));
            }
        });
        Ok(())
    }

    pub(super) fn remove_object(&mut self) -> Attempted {
        let (anchor, keys) = self.top_keys()?;
        let template = anchor.template;
        let is_repeated = template
            .around(anchor.branch())
            .any(|branch| template.branches[branch].keyword == Keyword::Range);
        let first = keys
            .first()
            .filter(|first| first.branch() == anchor.branch() && first.lead().is_empty() && !is_repeated);
        let (Some(first), Some(end)) = (first, keys.last().and_then(|last| last.end_in(anchor.branch()))) else {
            return Err(Obstacle::new(
                anchor.spot(),
                "it must go, and its lines may render other objects too",
            ));
        };
        let mut lines = first.item().at..end;
        let text = &template.text;
        let comments: String = text[lines.clone()]
            .split_inclusive('\n')
            .filter(|line| is_comment(line))
            .collect();
        if comments.is_empty() {
            let separator = ["---\n", "---\r\n"]
                .into_iter()
                .find(|line| text[..lines.start].ends_with(line));
            lines.start -= separator.map_or(0, str::len);
            lines = anchor.with_empty_blocks(lines);
        }
        self.edits.push(TemplateEdit::new(anchor.file, lines, comments));
        Ok(())
    }

    /// The node that has the object's conditions, and all of its top lines.
    fn top_keys(&self) -> Attempted<(TemplateNode<'a>, Vec<TemplateNode<'a>>)> {
        let anchor = self.anchor(&Path::default())?;
        if !self.object.prefix.is_root() || anchor.template.define_of(anchor.branch()) != ROOT {
            return Err(Obstacle::new(
                anchor.spot(),
                "it is written in a list or a helper, where no object can be added or removed",
            ));
        }
        let is_own = |node: &TemplateNode| anchor.template.is_within(node.branch(), anchor.branch());
        Ok((anchor, anchor.siblings().into_iter().filter(is_own).collect()))
    }
}
