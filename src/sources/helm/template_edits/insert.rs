//! Where a new key goes: to a place that renders whenever its map does.

use super::defaults::only_under_a_condition;
use super::fresh::Place;
use super::node::Site;
use super::{Field, Outcome, Replay, named, site_of};
use crate::model::Path;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::{Edit, Obstacle};
use crate::sources::helm::template::{Keyword, Label};
use crate::yaml::Shape;
use crate::yaml::text::{column, spaces};

impl<'a> Replay<'a> {
    /// `earlier` and `later` are the old paths of the keys that stay, on each side of it.
    pub(super) fn insert_key(&mut self, map: &Field, key: &str, earlier: &[Path], later: &[Path]) -> Outcome {
        if let Some(edit) = self.insert_in_values(map, key) {
            self.edits.push(edit);
            return Ok(());
        }
        let anchor = self.anchor(&map.old)?;
        let path = map.new.key(key);
        let written: Vec<Site> = if map.old.is_root() {
            anchor.siblings()
        } else {
            anchor.children().collect()
        };
        let is_twin = |site: &&Site| {
            site.item().key() == Some(key)
                && self.old(map).get(key).is_none()
                && !anchor.template.are_exclusive(site.branch(), anchor.branch())
                && !self.coverage.is_for_other_clusters(site.spot())
        };
        if let [twin, more @ ..] = &written.iter().filter(is_twin).collect::<Vec<_>>()[..] {
            return self.insert_as_else(&path, anchor, **twin, more.is_empty() && self.is_default(&path));
        }
        self.check_printed_keys(map, key, &written)?;
        self.check_helper_keys(&path, key, anchor, &written)?;
        if let Some((site, end)) = self.branch_of_rolling_update(map, key, &written)? {
            let text = self.entry_text(map, &path, site.into(), site.column())?;
            self.edits.push(site.insert_lines(end, site.column(), key, &text));
            return Ok(());
        }

        let steady = |path: &Path| self.steady_site(path, anchor);
        let previous = earlier
            .last()
            .and_then(|path| Some((steady(path)?, self.open_end(path, steady(path)?)?)));
        let is_next = |site: &Site| {
            later
                .first()
                .and_then(steady)
                .is_some_and(|next| next.number == site.number)
        };
        let following = later
            .iter()
            .find_map(steady)
            .filter(|site| is_next(site) || previous.is_none());
        let edit = match (following, previous, earlier.iter().rev().find_map(steady)) {
            (None, Some((site, end)), _) => site.insert_lines(
                end,
                site.column(),
                key,
                &self.entry_text(map, &path, site.into(), site.column())?,
            ),
            (Some(site), ..) | (_, _, Some(site)) => {
                site.insert_before(key, &self.entry_text(map, &path, site.into(), site.column())?)
            }
            _ => {
                let (at, column) = self.below(map, anchor, self.style.indent)?;
                anchor.insert_lines(at, column, key, &self.entry_text(map, &path, anchor.into(), column)?)
            }
        };
        self.edits.push(Edit {
            map: Some(anchor.spot()),
            ..edit
        });
        Ok(())
    }

    /// The site of an entry that renders whenever its map or list does.
    pub(super) fn steady_site(&self, path: &Path, anchor: Site<'a>) -> Option<Site<'a>> {
        let site = site_of(self.chart, self.object, path)?;
        let is_first_or_after_dash = site.lead().chars().all(|c| c == ' ' || c == '-');
        (site.file == anchor.file && site.branch() == anchor.branch() && is_first_or_after_dash).then_some(site)
    }

    /// The end of an entry, if lines can follow there.
    pub(super) fn open_end(&self, path: &Path, site: Site) -> Option<usize> {
        // A block scalar would gain the line break that a `{{-` after it takes away.
        let ends_in_block = matches!(self.entry(path)?.value.tail().shape, Shape::Block { .. });
        let may_hide_end = site
            .descendants()
            .last()
            .is_some_and(|last| last.item().column.is_none());
        site.end()
            .filter(|&end| !ends_in_block && !may_hide_end && !site.template.trims_into(end))
    }

    /// The start of the line below a key, and the column of what it holds.
    pub(super) fn below(&self, field: &Field, anchor: Site, usual_step: usize) -> Outcome<(usize, usize)> {
        let at = anchor.line(anchor.item().line).end;
        let is_open = anchor.item().key().is_some() && anchor.template.branch_at(at) == anchor.branch();
        let entry = self
            .entry(&field.old)
            .filter(|_| is_open && !anchor.template.trims_into(at));
        let entry =
            entry.ok_or_else(|| self.obstacle(&field.old, "has no line that always renders, to add one beside"))?;
        let text = &self.document.trace.text;
        let rendered = entry.value.entries.first().map(|first| column(text, first.start));
        let rendered = rendered.map(|first| anchor.column() + first.saturating_sub(column(text, entry.start)));
        let written = anchor.children().find_map(|child| child.item().column);
        Ok((at, rendered.or(written).unwrap_or(anchor.column() + usual_step)))
    }

    /// Values that are printed into a map may set the same field, and then it would stand twice.
    fn check_printed_keys(&self, map: &Field, key: &str, written: &[Site]) -> Outcome {
        if !self.is_record(map) {
            return Ok(());
        }
        let anchor = self.anchor(&map.old)?;
        let own_line = anchor.item().mark..anchor.line(anchor.item().line).end;
        let inline = anchor
            .template
            .actions_in(own_line)
            .iter()
            .filter(|_| anchor.item().key().is_some() && !map.old.is_root());
        let lines = written.iter().filter(|site| site.item().label == Label::Printed);
        let mut actions = inline.chain(lines.filter_map(|site| site.template.action_at(site.item().at)));

        match actions.find(|action| anchor.template.prints_values(action)) {
            Some(action) => {
                let spot = Spot {
                    file: anchor.file,
                    at: action.range.start,
                };
                Err(Obstacle::new(
                    spot,
                    format!(
                        "this action prints {} from values, which may set `{key}` too",
                        named(&map.old)
                    ),
                ))
            }
            None => Ok(()),
        }
    }

    /// A helper that is printed into the map may set the key under other values.
    fn check_helper_keys(&self, path: &Path, key: &str, anchor: Site<'a>, written: &[Site<'a>]) -> Outcome {
        let callers = written
            .iter()
            .copied()
            .filter(|site| site.item().label == Label::Printed)
            .chain([anchor]);
        let mut inner = callers.flat_map(|caller| caller.helper_sites(self.chart));
        match inner.find(|site| site.item().key() == Some(key) && site.item().parent.is_none()) {
            Some(twin) => Err(only_under_a_condition(path, twin)),
            None => Ok(()),
        }
    }

    /// A new entry, under the conditions that it depends on.
    fn entry_text(&mut self, map: &Field, path: &Path, place: Place<'a>, column: usize) -> Outcome<String> {
        let mut place = place;
        let mut conditions = Vec::new();
        let origin = self
            .origin(path)
            .and_then(|origin| self.site(&origin).ok())
            .filter(|site| site.file == place.site.file);
        for branch in origin.iter().flat_map(|origin| origin.blocks_up_to(place.branch)) {
            let block = &place.site.template.branches[branch];
            if block.keyword == Keyword::If && block.previous.is_none() {
                conditions.push(place.site.template.condition(branch).to_owned());
                place.allowed.push(branch);
            }
        }
        conditions.extend(self.rolling_update_condition(map, path, &place)?);
        let mut text = self.fresh_entry(path, place.clone(), column)?;
        let margin = [place.site.newline(), &spaces(column)].concat();
        for condition in conditions {
            text = format!("{{{{- if {condition} }}}}{margin}{text}{margin}{{{{- end }}}}");
        }
        Ok(text)
    }
}
