//! The annotations of one Ingress, as the features take them.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::engine::Stream;
use crate::k8s::view::Ingress;
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Code, Fields, Object, Path, Problem, code, is_placeholder};
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::{Behaviour, Extension, Guard};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::site::Site;
use crate::wording::Command;

pub struct Claims<'a> {
    pub stream: &'a Stream,
    pub entry: &'a Options,
    pub site: &'a Site,
    pub ingress: &'a Object,
    /// ingress-nginx's annotations without their prefix. As there, an empty one counts as absent.
    given: BTreeMap<&'a str, &'a str>,
    pub unclaimed: BTreeMap<&'a str, &'a str>,
    pub remarks: Remarks,
}

impl<'a> Claims<'a> {
    pub fn new(stream: &'a Stream, entry: &'a Options, site: &'a Site, ingress: &'a Object) -> Self {
        let mut given = BTreeMap::new();
        for (key, value) in Ingress::of(ingress)
            .annotations()
            .entries()
            .filter(|_| site.class.is_nginx())
        {
            if let Some(name) = key
                .strip_prefix(site.settings.prefix())
                .and_then(|rest| rest.strip_prefix('/'))
            {
                given.insert(name, value.text().trim());
            }
        }
        // But an empty address list closes the Ingress's paths.
        given.retain(|name, value| !value.is_empty() || name.ends_with("-source-range"));
        Self {
            stream,
            entry,
            site,
            ingress,
            unclaimed: given.clone(),
            given,
            remarks: Remarks::default(),
        }
    }

    pub fn peek(&self, name: &str) -> Option<&'a str> {
        self.given.get(name).copied()
    }

    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        self.unclaimed.remove(name);
        self.peek(name)
    }

    /// The annotation, or else the controller's setting of that name.
    pub fn take_or_setting(&mut self, name: &str) -> Option<&'a str> {
        self.take(name).or(self.setting(name))
    }

    pub fn setting(&self, name: &str) -> Option<&'a str> {
        self.site
            .settings
            .values
            .get(name)
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn flag(&mut self, name: &str) -> Option<bool> {
        self.parsed(name, parse_bool)
    }

    pub fn flag_or_setting(&mut self, name: &str) -> Option<bool> {
        self.flag(name).or(self.setting(name).and_then(parse_bool))
    }

    pub fn number<N: FromStr>(&mut self, name: &str) -> Option<N> {
        self.parsed(name, |text| text.parse().ok())
    }

    /// ingress-nginx takes a value that it cannot read for absent.
    fn parsed<T>(&mut self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.take(name)?;
        let value = parse(text);
        if is_placeholder(text) {
            self.cannot(
                name,
                format!("{name} is a placeholder"),
                "run lbfix after the step that fills it in",
            );
        } else if value.is_none() {
            let message = format!("ingress-nginx cannot read the value of {name}, so the route is made without it");
            self.differs(
                code::ROUTE_POLICY_DIFFERS,
                name,
                message,
                "correct the value, or remove the annotation",
            );
        }
        value
    }

    /// The annotation; or the setting, if the value comes from there.
    fn place(&self, name: &str) -> (&'a Object, Path) {
        match &self.site.settings.holder {
            Some((holder, data)) if self.peek(name).is_none() && self.setting(name).is_some() => {
                (holder, data.key(name))
            }
            _ => {
                let key = format!("{}/{name}", self.site.settings.prefix());
                (self.ingress, Ingress::of(self.ingress).annotations().path().key(&key))
            }
        }
    }

    /// The annotation cannot be carried. `help` is the way out besides `drop`, if there is one.
    pub fn cannot(&mut self, name: &str, message: impl Into<String>, help: &str) {
        let (object, field) = self.place(name);
        self.remarks
            .lose(self.entry, name, object, Problem::new(message).at(field).help(help));
    }

    pub fn differs(&mut self, code: Code, name: &str, message: impl Into<String>, help: &str) {
        let (object, field) = self.place(name);
        self.remarks
            .differ(code, object, Problem::new(message).at(field).help(help));
    }

    /// Has the implementation carry what the standard cannot.
    pub fn extend(&mut self, name: &str, policy: &Policy) -> Option<Extension> {
        let Some(implementation) = self.entry.implementation else {
            let help = format!(
                "on Traefik, add {}",
                Command::set("gateway-api.implementation", "traefik")
            );
            self.cannot(name, format!("standard Gateway API has nothing for {name}"), &help);
            return None;
        };
        match implementation.carry(policy) {
            Ok((extension, difference)) => {
                if let Some(Problem { message, help, .. }) = difference {
                    self.differs(code::ROUTE_POLICY_DIFFERS, name, message, &help);
                }
                Some(extension)
            }
            Err(Problem { message, help, .. }) => {
                self.cannot(name, message, &help);
                None
            }
        }
    }

    pub fn guard(&mut self, name: &str, policy: &Policy, behaviour: &mut Behaviour) {
        let is_login = matches!(policy, Policy::Passwords { .. } | Policy::AuthServer { .. });
        let is_access = is_login || matches!(policy, Policy::Allow(_) | Policy::Deny(_));
        behaviour.is_guarded = true;
        behaviour
            .guards
            .extend(self.extend(name, policy).map(|extension| Guard {
                extension,
                is_login,
                is_access,
            }));
    }
}

pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}
