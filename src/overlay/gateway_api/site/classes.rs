//! Which class each Ingress has, and whose rules of matching that class follows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::controller::Installations;
use crate::controllers::dialect::{Dialect, has_nginx_annotation};
use crate::controllers::nginx::DEFAULT_CLASS;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Ingress, IngressClass};
use crate::model::{Id, Object};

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
        let default = ingresses
            .first()
            .and_then(|first| installations.default_class(stream, first));
        for ingress in ingresses {
            let stated = Ingress::of(ingress).class().map(|class| class.text());
            members
                .entry(stated.or(default.map(Object::name)).unwrap_or_default())
                .or_default()
                .push(ingress);
        }
        let (hinted, unhinted): (Vec<&Object>, Vec<&Object>) = (members.remove("").unwrap_or_default().into_iter())
            .partition(|ingress| has_nginx_annotation(ingress) || installations.serves_without_class(stream, ingress));

        let mut classes = Self {
            all: Vec::new(),
            by_ingress: HashMap::new(),
        };
        for (name, members) in members {
            classes.add(named(stream, name, &members, installations), &members);
        }
        let of_nginx: Vec<&Class> = classes.all.iter().filter(|class| class.is_nginx()).collect();
        let usual = Class {
            name: DEFAULT_CLASS.to_owned(),
            dialect: Dialect::Nginx,
            is_certain: false,
        };
        classes.add(if let [only] = of_nginx[..] { only.clone() } else { usual }, &hinted);
        classes.add(
            Class {
                name: String::new(),
                dialect: Dialect::Plain,
                is_certain: false,
            },
            &unhinted,
        );
        classes
    }

    fn add(&mut self, class: Class, members: &[&Object]) {
        let index = self
            .all
            .iter()
            .position(|known| known.name == class.name)
            .unwrap_or_else(|| {
                self.all.push(class);
                self.all.len() - 1
            });
        self.by_ingress
            .extend(members.iter().map(|ingress| (ingress.id, index)));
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
        classes
            .filter(|class| indexes.len() == 1 || !class.name.is_empty())
            .collect()
    }
}

fn named(stream: &Stream, name: &str, members: &[&Object], installations: &Installations) -> Class {
    let class = |dialect, is_certain| Class {
        name: name.to_owned(),
        dialect,
        is_certain,
    };
    if installations.serve(stream, name, members[0]) {
        return class(Dialect::Nginx, true);
    }
    let definition = stream.find_near(members[0], kinds::INGRESS_CLASS, name).found();
    let string = definition
        .as_ref()
        .map_or("", |definition| IngressClass::of(definition).controller().text());
    let has_signs = || members.iter().any(|ingress| has_nginx_annotation(ingress));
    let (dialect, is_certain) = Dialect::of_class(name, string, has_signs);
    class(dialect, is_certain)
}
