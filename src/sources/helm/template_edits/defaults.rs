//! The old API's defaults, which a migration writes out. They are due only where values leave the field unset.

use super::derive::Target;
use super::fresh::Place;
use super::node::Site;
use super::{Field, Outcome, Replay, named};
use crate::engine::Moves;
use crate::model::{Fields, Path, Step, same};
use crate::schema::{Layout, Schema};
use crate::sources::helm::edit::{Edit, Obstacle};
use crate::sources::helm::template::{Keyword, Role, Template};

/// A field that rendered, and that other values switch off.
struct Optional<'a> {
    path: Path,
    site: Site<'a>,
    /// The site of its map.
    anchor: Site<'a>,
    /// How many such fields lie around it.
    depth: usize,
}

impl<'a> Replay<'a> {
    /// Whether a new field comes from a migration, and not from an edit that must hold for all values.
    pub(super) fn is_default(&self, path: &Path) -> bool {
        same(
            path.get(&(self.setting.migrated)(self.object.value.clone())),
            path.get(self.after),
        )
    }

    /// A default for a key that the template sets only under an `if`.
    pub(super) fn insert_as_else(
        &mut self,
        path: &Path,
        anchor: Site<'a>,
        twin: Site<'a>,
        is_allowed: bool,
    ) -> Outcome {
        let branch = &twin.template.branches[twin.branch()];
        let closer = twin
            .template
            .actions
            .get(branch.closer)
            .filter(|closer| closer.role == Role::End);
        let is_simple = is_allowed && branch.parent == anchor.branch() && branch.previous.is_none();
        let is_simple = is_simple && matches!(branch.keyword, Keyword::If | Keyword::With);
        let line = twin.line_of_its_own(branch.closer).filter(|_| is_simple);
        let (Some(line), Some(closer)) = (line.filter(|line| !twin.template.trims_into(line.start)), closer) else {
            return Err(only_under_a_condition(path, twin));
        };
        let otherwise = format!("{{{{{} else }}}}", if closer.trims_left { "-" } else { "" });
        let entry = self.fresh_entry(path, anchor.into(), twin.column())?;
        // Several keys may share one `else`.
        let margin = closer.range.start - line.start;
        let otherwise = twin.insert_lines(line.start, margin, "else", &otherwise);
        self.edits.push(Edit {
            column: usize::MAX,
            ..otherwise
        });
        self.edits
            .push(twin.insert_lines(line.start, twin.column(), &path.to_string(), &entry));
        Ok(())
    }

    /// The object is migrated again without such fields, and each that then comes back gets an `else`.
    pub(super) fn keep_defaults_of_optional_fields(&mut self) -> Outcome {
        let old = &self.object.value;
        let mut optional = Vec::new();
        if old["apiVersion"] != self.after["apiVersion"] {
            self.find_optional(&Path::default(), Schema::of(old).layout(), 0, &mut optional);
        }
        optional.sort_by_key(|field| field.depth);
        for fields in optional.chunk_by(|a, b| a.depth == b.depth) {
            let mut without = old.clone();
            fields.iter().for_each(|field| drop(field.path.remove(&mut without)));
            let (migrated, no_moves) = ((self.setting.migrated)(without), Moves::default());
            let mut replay = Replay::new(self.setting, self.object, Target::Default, &migrated, &no_moves)?;
            for field in fields
                .iter()
                .filter(|field| field.path.find(&migrated).and(field.path.find(self.after)).is_some())
            {
                replay.insert_as_else(&field.path, field.anchor, field.site, true)?;
            }
            self.edits.extend(replay.edits);
        }
        Ok(())
    }

    fn find_optional(&self, path: &Path, layout: Layout, depth: usize, found: &mut Vec<Optional<'a>>) {
        let value = path.get(&self.object.value);
        value
            .items_at(path)
            .for_each(|(item, _)| self.find_optional(&item, layout.item(), depth, found));
        for (key, _) in value.fields().filter(|_| matches!(layout, Layout::Record(_))) {
            let sites = self
                .site(&path.key(key))
                .ok()
                .zip(self.anchor(path).ok())
                .filter(|_| !path.is_root());
            let optional = sites.filter(|&(site, anchor)| self.is_optional(site, anchor));
            found.extend(optional.map(|(site, anchor)| Optional {
                path: path.key(key),
                site,
                anchor,
                depth,
            }));
            self.find_optional(
                &path.key(key),
                layout.field(key),
                depth + usize::from(optional.is_some()),
                found,
            );
        }
    }

    fn is_optional(&self, site: Site, anchor: Site) -> bool {
        let blocks: Vec<usize> = site
            .blocks_up_to(anchor.branch())
            .filter(|_| site.file == anchor.file)
            .collect();
        let is_switch = |&branch: &usize| {
            matches!(site.template.branches[branch].keyword, Keyword::If | Keyword::With)
                && !self.coverage.asks_cluster(site.file, branch)
        };
        let has_twin = || {
            site.siblings()
                .iter()
                .any(|other| other.number != site.number && other.item().key() == site.item().key())
        };
        !blocks.is_empty() && blocks.iter().all(is_switch) && !has_twin()
    }

    /// The API server refuses `rollingUpdate` beside the type Recreate. Where branches choose the type, it goes after
    /// the one that rendered: at this offset.
    pub(super) fn branch_of_rolling_update(
        &self,
        map: &Field,
        key: &str,
        written: &[Site<'a>],
    ) -> Outcome<Option<(Site<'a>, usize)>> {
        let types: Vec<Site> = written
            .iter()
            .copied()
            .filter(|site| key == "rollingUpdate" && site.item().key() == Some("type"))
            .collect();
        let own = self.site(&map.old.key("type")).ok();
        let mut others = types
            .iter()
            .filter(|site| own.is_none_or(|own| own.number != site.number))
            .peekable();
        let is_conditional = |own: &Site| {
            self.anchor(&map.old)
                .is_ok_and(|anchor| anchor.branch() != own.branch())
        };
        let Some(first) = others
            .peek()
            .map(|&&site| site)
            .or(own.filter(|own| !types.is_empty() && is_conditional(own)))
        else {
            return Ok(None);
        };
        match own.and_then(|own| Some((own, self.open_end(&map.old.key("type"), own)?))) {
            Some(place) if others.all(|other| other.scalar() == "Recreate" || self.coverage.has_run(other.spot())) => {
                Ok(Some(place))
            }
            _ => Err(type_may_be_recreate(first)),
        }
    }

    /// Where an action prints the type, it goes under a condition on that.
    pub(super) fn rolling_update_condition(&self, map: &Field, path: &Path, place: &Place) -> Outcome<Option<String>> {
        let is_rolling_update = path.0.last() == Some(&Step::key("rollingUpdate"));
        let Some(site) = self.site(&map.old.key("type")).ok().filter(|_| is_rolling_update) else {
            return Ok(None);
        };
        match site.value().map(|value| site.template.actions_in(value)) {
            Some([]) => Ok(None),
            Some([action]) if place.sees(site.spot()) && site.branch() == place.branch => {
                let pipeline = site
                    .template
                    .without_quote(action)
                    .unwrap_or(&site.template.text[action.body.clone()]);
                Ok(Some(format!("ne {} \"Recreate\"", Template::operand(pipeline))))
            }
            _ => Err(type_may_be_recreate(site)),
        }
    }
}

pub fn only_under_a_condition(path: &Path, twin: Site) -> Obstacle {
    Obstacle::new(
        twin.spot(),
        format!(
            "{} needs a value, and the template sets it only under a condition",
            named(path)
        ),
    )
}

fn type_may_be_recreate(site: Site) -> Obstacle {
    Obstacle::new(
        site.spot(),
        "other values may make this type Recreate, which cannot have the `rollingUpdate` that is needed now",
    )
}
