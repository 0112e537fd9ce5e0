//! Finds the few items that an entry may pick, so that many entries do not each look at every object.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::field_spec::FieldSpec;
use super::{BuiltObject, image, select};
use crate::k8s::target::WholeRegex;
use crate::model::Fields;

/// What an item can be looked up by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Facet {
    Kind,
    Name,
    Namespace,
    /// `labels` or `annotations`, each as `key=value`.
    Pairs(&'static str),
    Image,
}

/// The texts that an entry wants of one facet.
pub enum WantedTexts<'a> {
    Exact(String),
    Starting(String),
    Matching(&'a WholeRegex),
}

/// The positions of the items that have, or once had, each text.
#[derive(Clone, Default)]
struct Texts {
    positions: BTreeMap<String, BTreeSet<usize>>,
    /// How much of the log is in it.
    read: usize,
}

#[derive(Clone, Default)]
pub struct ItemIndex {
    /// The position of an item each time that it is added or changed. A facet catches up when it is asked.
    log: Vec<usize>,
    facets: HashMap<Facet, Texts>,
    image_specs: Vec<FieldSpec>,
}

impl ItemIndex {
    pub fn note(&mut self, positions: impl IntoIterator<Item = usize>) {
        self.log.extend(positions);
    }

    /// The specs only ever grow, with a build's configurations.
    pub fn look_for_images_at(&mut self, specs: &[FieldSpec]) {
        if specs.len() != self.image_specs.len() {
            self.image_specs = specs.to_vec();
            self.facets.remove(&Facet::Image);
        }
    }

    /// In order, the items that meet the narrowest of the conditions, each of which is met by any one of its texts.
    /// Some of them may no longer meet it.
    pub fn candidates(&mut self, items: &[BuiltObject], conditions: &[(Facet, Vec<WantedTexts>)]) -> Vec<usize> {
        conditions.iter().for_each(|(facet, _)| self.catch_up(*facet, items));
        let sets = |(facet, wanted): &(Facet, Vec<WantedTexts>)| -> Vec<&BTreeSet<usize>> {
            wanted
                .iter()
                .flat_map(|wanted| self.facets[facet].find(wanted))
                .collect()
        };
        let narrowest = conditions
            .iter()
            .map(sets)
            .min_by_key(|sets| sets.iter().map(|set| set.len()).sum::<usize>());
        let Some(sets) = narrowest else {
            return (0..items.len()).collect();
        };
        sets.into_iter()
            .flatten()
            .copied()
            .collect::<BTreeSet<usize>>()
            .into_iter()
            .collect()
    }

    fn catch_up(&mut self, facet: Facet, items: &[BuiltObject]) {
        let texts = self.facets.entry(facet).or_default();
        for position in self.log[texts.read..].iter().copied().collect::<BTreeSet<usize>>() {
            for text in texts_of(&items[position], facet, &self.image_specs) {
                texts.positions.entry(text).or_default().insert(position);
            }
        }
        texts.read = self.log.len();
    }
}

fn texts_of(item: &BuiltObject, facet: Facet, image_specs: &[FieldSpec]) -> Vec<String> {
    let (object, earlier) = (&*item.value, item.earlier.iter());
    let owned = |texts: &mut dyn Iterator<Item = &str>| texts.map(str::to_owned).collect();
    match facet {
        Facet::Kind => vec![object["kind"].text().to_owned()],
        Facet::Name => owned(
            &mut earlier
                .map(|was| was.name.as_str())
                .chain([object["metadata"]["name"].text()]),
        ),
        Facet::Namespace => owned(
            &mut earlier
                .map(|was| was.namespace.as_str())
                .chain([select::namespace(object)]),
        ),
        Facet::Pairs(map) => object["metadata"][map]
            .fields()
            .map(|(key, value)| format!("{key}={}", value.printed()))
            .collect(),
        Facet::Image => {
            let paths = image::all_fields(object, image_specs);
            owned(&mut paths.iter().flat_map(|path| image::names(path.get(object).text())))
        }
    }
}

impl Texts {
    fn find(&self, wanted: &WantedTexts) -> Vec<&BTreeSet<usize>> {
        match wanted {
            WantedTexts::Exact(text) => self.positions.get(text).into_iter().collect(),
            WantedTexts::Starting(start) => self.starting(start).map(|(_, set)| set).collect(),
            WantedTexts::Matching(pattern) if pattern.is_exact() => {
                self.positions.get(&pattern.text).into_iter().collect()
            }
            WantedTexts::Matching(pattern) => {
                let start = literal_start(&pattern.text);
                let as_wanted = if start == pattern.text {
                    WantedTexts::Exact
                } else {
                    WantedTexts::Starting
                };
                self.spelt_out(start)
                    .into_iter()
                    .flat_map(|text| self.find(&as_wanted(text)))
                    .collect()
            }
        }
    }

    fn starting<'s>(&'s self, start: &str) -> impl Iterator<Item = (&'s String, &'s BTreeSet<usize>)> {
        self.positions
            .range(start.to_owned()..)
            .take_while(move |(text, _)| text.starts_with(start))
    }

    /// The start of a pattern, with each dot replaced by each character that some text has there.
    fn spelt_out(&self, start: &str) -> Vec<String> {
        let mut parts = start.split('.');
        let mut starts = vec![parts.next().unwrap_or_default().to_owned()];
        for part in parts {
            let longer = |start: &String| {
                self.next_characters(start)
                    .map(|next| format!("{start}{next}{part}"))
                    .collect::<Vec<_>>()
            };
            starts = starts.iter().flat_map(longer).collect();
        }
        starts
    }

    /// It skips from one to the next, so it does not matter how many texts have each.
    fn next_characters(&self, start: &str) -> impl Iterator<Item = char> {
        let first_from = move |least: char| {
            let (text, _) = self.positions.range(format!("{start}{least}")..).next()?;
            text.strip_prefix(start)?.chars().next()
        };
        std::iter::successors(first_from('\0'), move |last| first_from((*last..=char::MAX).nth(1)?))
    }
}

/// What every match of a regular expression starts with. A dot in it is still any character.
fn literal_start(pattern: &str) -> &str {
    let end = pattern
        .find(|c: char| !c.is_ascii_alphanumeric() && !"-_:/@.".contains(c))
        .unwrap_or(pattern.len());
    let is_optional = pattern[end..].starts_with(['*', '?', '{']);
    if pattern.contains('|') {
        ""
    } else {
        &pattern[..end.saturating_sub(usize::from(is_optional))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_text_that_a_pattern_matches_is_found() {
        let all = ["", "a", "a.b", "a.bc", "a-b", "ab", "abb", "axb", "b", "é.b", "aéb"];
        let positions = all
            .iter()
            .enumerate()
            .map(|(at, text)| ((*text).to_owned(), BTreeSet::from([at])))
            .collect();
        let texts = Texts { positions, read: 0 };
        for pattern in [
            "a", "a.b", ".", "..b", "a.*", "ab?", "ab+", "ab{0}", "a|b", "(?i)A", r"a\.b", "a.b.", ".*b",
        ] {
            let pattern = WholeRegex::try_from(pattern.to_owned()).unwrap();
            let found: Vec<usize> = texts
                .find(&WantedTexts::Matching(&pattern))
                .into_iter()
                .flatten()
                .copied()
                .collect();
            let matched: Vec<usize> = (0..all.len()).filter(|&at| pattern.matches(all[at])).collect();
            assert!(matched.iter().all(|at| found.contains(at)), "{}", pattern.text);
            assert!(pattern.text != "a.b" || found.len() == matched.len());
        }
    }
}
