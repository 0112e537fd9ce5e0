//! Which class each Ingress has, and whose rules of matching that class follows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::controller::Installations;
use crate::k8s::nginx::{DEFAULT_CLASS, NGINX_PREFIX};
use crate::k8s::view::{Ingress, IngressClass};
use crate::k8s::{catalog, controller, kinds};
use crate::model::{Id, Object, Stream};
use crate::overlay::gateway_api::facts;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Nginx,
    Gce,
    /// What the Ingress API itself says.
    Plain,
    /// AWS's controller, where even the port and the scheme lie in annotations.
    Alb,
}

impl Dialect {
    /// Whether the default backend takes unknown hosts. For nginx only that of an Ingress without rules does.
    pub fn has_catch_all(self, ingress: Ingress) -> bool {
        !ingress.default_backend().is_null() && (ingress.rules().next().is_none() || self != Self::Nginx)
    }
}

#[derive(Clone)]
pub struct Class {
    /// Empty for the Ingresses that name none, and show no sign of any.
    pub name: String,
    pub dialect: Dialect,
    /// An IngressClass or a controller in the input shows the dialect, which is otherwise told from names.
    pub is_certain: bool,
}

impl Class {
    pub fn is_nginx(&self) -> bool {
        self.dialect == Dialect::Nginx
    }
}

pub struct Classes {
    all: Vec<Class>,
    by_ingress: HashMap<Id, usize>,
}

impl Classes {
    pub fn of(stream: &Stream, ingresses: &[Object], installations: &Installations) -> Self {
        let mut members = BTreeMap::<&str, Vec<&Object>>::new();
        let default = ingresses.first().and_then(|first| installations.default_class(stream, first));
        for ingress in ingresses {
            let stated = Ingress::of(ingress).class().map(|class| class.text());
            members.entry(stated.or(default.map(Object::name)).unwrap_or_default()).or_default().push(ingress);
        }
        let (hinted, unhinted): (Vec<&Object>, Vec<&Object>) = (members.remove("").unwrap_or_default().into_iter())
            .partition(|ingress| has_nginx_annotation(ingress) || installations.serves_without_class(stream, ingress));

        let mut classes = Self { all: Vec::new(), by_ingress: HashMap::new() };
        for (name, members) in members {
            classes.add(named(stream, name, &members, installations), &members);
        }
        let of_nginx: Vec<&Class> = classes.all.iter().filter(|class| class.is_nginx()).collect();
        let usual = Class { name: DEFAULT_CLASS.to_owned(), dialect: Dialect::Nginx, is_certain: false };
        classes.add(if let [only] = of_nginx[..] { only.clone() } else { usual }, &hinted);
        classes.add(Class { name: String::new(), dialect: Dialect::Plain, is_certain: false }, &unhinted);
        classes
    }

    fn add(&mut self, class: Class, members: &[&Object]) {
        let index = self.all.iter().position(|known| known.name == class.name).unwrap_or_else(|| {
            self.all.push(class);
            self.all.len() - 1
        });
        self.by_ingress.extend(members.iter().map(|ingress| (ingress.id, index)));
    }

    pub fn of_ingress(&self, ingress: &Object) -> &Class {
        &self.all[self.by_ingress[&ingress.id]]
    }

    pub fn name_of(&self, ingress: &Object) -> &str {
        &self.of_ingress(ingress).name
    }

    /// The classes of these Ingresses. Those with no class count as one only if there is no other for them to join.
    pub fn among<'a>(&self, ingresses: impl Iterator<Item = &'a Object>) -> Vec<&Class> {
        let indexes: BTreeSet<usize> = ingresses.map(|ingress| self.by_ingress[&ingress.id]).collect();
        let classes = indexes.iter().map(|&index| &self.all[index]);
        classes.filter(|class| indexes.len() == 1 || !class.name.is_empty()).collect()
    }
}

fn named(stream: &Stream, name: &str, members: &[&Object], installations: &Installations) -> Class {
    let class = |dialect, is_certain| Class { name: name.to_owned(), dialect, is_certain };
    if installations.serve(stream, name, members[0]) {
        return class(Dialect::Nginx, true);
    }
    let definition = stream.find_near(members[0], kinds::INGRESS_CLASS, name).found();
    let string = definition.as_ref().map_or("", |definition| IngressClass::of(definition).controller().text());
    let product = catalog::product_for_class(string);
    let is_for = |word: &str| name.split(['-', '.', '/']).any(|part| part == word);
    if string.contains(controller::NGINX) {
        class(Dialect::Nginx, true)
    } else if is_for("alb") || string.ends_with("/alb") {
        class(Dialect::Alb, !string.is_empty())
    } else if is_for("gce") {
        class(Dialect::Gce, false)
    } else if product.is_some() || !(string.is_empty() || string.starts_with("k8s.io/")) {
        class(Dialect::Plain, true)
    } else {
        let is_anothers = facts::others().other_classes.iter().any(|word| is_for(word));
        let has_signs = || !is_anothers && members.iter().any(|ingress| has_nginx_annotation(ingress));
        class(if name.contains(DEFAULT_CLASS) || has_signs() { Dialect::Nginx } else { Dialect::Plain }, false)
    }
}

pub fn has_nginx_annotation(ingress: &Object) -> bool {
    Ingress::of(ingress).annotations().keys().any(|key| key.starts_with(NGINX_PREFIX))
}
