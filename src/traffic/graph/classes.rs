//! From an Ingress to its controller, and from a misspelt class to the one that was meant.

use std::collections::HashSet;

use super::Graph;
use crate::controllers::classes::ServedIngress;
use crate::controllers::controller::Controller;
use crate::model::Object;
use crate::wording::NearMisses;

/// The names of the classes that the input defines or serves.
pub struct ClassNames {
    all: HashSet<String>,
    slips: NearMisses,
}

impl ClassNames {
    pub fn new(classes: &[Object], controllers: &[Controller]) -> Self {
        let defined = classes.iter().flat_map(Object::identities).map(|(_, name)| name);
        let mut names = Self {
            all: HashSet::new(),
            slips: NearMisses::default(),
        };
        for name in defined.chain(controllers.iter().filter_map(Controller::class_name)) {
            names.all.insert(name.to_owned());
            names.slips.insert(name);
        }
        names
    }
}

impl Graph<'_> {
    pub fn controller_of(&self, entry: &ServedIngress) -> Option<&Controller> {
        self.installed.controllers.get(entry.controller?)
    }

    /// The class of the input that is one slip from a name which it lacks.
    pub fn similar_class(&self, name: &str) -> Option<&str> {
        if self.class_names.all.contains(name) {
            None
        } else {
            self.class_names.slips.find(name)
        }
    }
}
