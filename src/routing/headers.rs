//! What a proxy does to the headers of a request or of an answer.

use serde::Serialize;

use super::policy::Effect;

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct HeaderChanges {
    pub set: Vec<(String, String)>,
    /// A header of that name which is there already stays too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub appended: Vec<(String, String)>,
    pub remove: Vec<String>,
    /// It removes only what the backend has sent, and not what the proxy sets.
    #[serde(skip)]
    pub only_hides: bool,
}

impl HeaderChanges {
    pub fn hiding(remove: Vec<String>) -> Self {
        Self {
            only_hides: true,
            ..Self::removing(remove)
        }
    }

    pub fn setting(set: Vec<(String, String)>) -> Self {
        Self { set, ..Self::default() }
    }

    pub fn removing(remove: Vec<String>) -> Self {
        Self {
            remove,
            ..Self::default()
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &(String, String)> {
        self.set.iter().chain(&self.appended)
    }

    /// What comes later wins. Each name stands once, as in a route's filter.
    pub fn add(&mut self, later: &Self) {
        for name in &later.remove {
            let own = self
                .values()
                .find(|(known, _)| later.only_hides && known.eq_ignore_ascii_case(name))
                .cloned();
            self.forget(name);
            match own {
                Some(header) => self.set.push(header),
                None => self.remove.push(name.clone()),
            }
        }
        for (name, value) in &later.set {
            self.forget(name);
            self.set.push((name.clone(), value.clone()));
        }
        for (name, value) in &later.appended {
            let mut earlier = self.set.iter_mut().chain(&mut self.appended);
            match earlier.find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                Some((_, earlier)) => *earlier += &format!(", {value}"),
                None if self.remove.iter().any(|known| known.eq_ignore_ascii_case(name)) => {
                    self.add(&Self::setting(vec![(name.clone(), value.clone())]));
                }
                None => self.appended.push((name.clone(), value.clone())),
            }
        }
    }

    fn forget(&mut self, name: &str) {
        self.set.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.appended.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.remove.retain(|known| !known.eq_ignore_ascii_case(name));
    }

    /// All that these effects do to requests, and to answers.
    pub fn of<'a>(effects: impl Iterator<Item = &'a Effect>) -> (Self, Self) {
        let (mut request, mut response) = (Self::default(), Self::default());
        for effect in effects {
            match effect {
                Effect::RequestHeaders(changes) => request.add(changes),
                Effect::ResponseHeaders(changes) => response.add(changes),
                _ => {}
            }
        }
        (request, response)
    }
}
