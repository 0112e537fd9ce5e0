//! What a move to Gateway API has counted. A run may have many streams, one for each cluster and render, and its report
//! sums them up once.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Default)]
pub struct Inventory {
    /// The overlay ran, be it on no host.
    pub is_taken: bool,
    /// Routes were asked for, and not only the count.
    pub converts: bool,
    pub hosts: BTreeSet<CountedHost>,
    /// The class and the name of each Ingress that was not looked at.
    pub passed_over: BTreeSet<(String, String)>,
    pub moves: BTreeSet<GatewayMove>,
    /// What the implementation needs before it takes the routes.
    pub needs: BTreeSet<&'static str>,
    /// The guards of the old controller's balancer, which the new one must be given.
    pub balancer_guards: BTreeSet<String>,
    pub renewal: Renewal,
    pub has_external_dns: bool,
    /// The files of a repository that send traffic to the old controller's Service.
    pub pointers: BTreeSet<String>,
    /// The names that external-dns gives that Service.
    pub controller_names: BTreeSet<String>,
}

/// Of the hosts' certificates, by cert-manager. The worst last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Renewal {
    #[default]
    None,
    GoesOn,
    /// An issuer answers its challenges through an Ingress, or is not in the input.
    MayNeedIngress,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CountedHost {
    /// Empty in a stream or a chart.
    pub cluster: String,
    pub class: String,
    pub hostname: String,
    pub state: HostState,
    /// Of its obstacles.
    pub causes: BTreeSet<String>,
    /// If it is blocked, the values of `implementation` with which it would move.
    pub moves_on: BTreeSet<&'static str>,
}

/// The worst last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostState {
    Unexamined,
    Ready,
    Differs,
    Blocked,
}

/// Routes were written for a Gateway.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GatewayMove {
    pub namespace: String,
    pub name: String,
    /// None if someone else keeps the Gateway.
    pub class: Option<String>,
    /// The input has the GatewayClass, so its implementation is installed.
    pub is_class_there: bool,
    pub is_gateway_new: bool,
    /// It is written beside the old controller.
    pub is_with_controller: bool,
    /// The cluster that it is for, and whether that is sure to be no other.
    pub cluster: Option<(String, bool)>,
    pub keeps_ingresses: bool,
}

impl Inventory {
    pub fn add_cluster(&mut self, name: &str, is_certain: bool, other: &Self) {
        let host = |host: &CountedHost| CountedHost {
            cluster: name.to_owned(),
            ..host.clone()
        };
        let one = |one: &GatewayMove| GatewayMove {
            cluster: Some((name.to_owned(), is_certain)),
            ..one.clone()
        };
        self.add(&Self {
            hosts: other.hosts.iter().map(host).collect(),
            moves: other.moves.iter().map(one).collect(),
            ..other.clone()
        });
    }

    /// By cluster, name and class. A host that several renders have counts once, as the worst of them, and so does one
    /// that is in an Ingress and in a part that is not examined.
    pub fn verdicts(&self) -> BTreeMap<(&str, &str, &str), (HostState, BTreeSet<&str>)> {
        let is_examined = |host: &&CountedHost| host.state != HostState::Unexamined;
        let examined: BTreeSet<_> = self
            .hosts
            .iter()
            .filter(is_examined)
            .map(|host| (&host.cluster, &host.hostname))
            .collect();
        let mut verdicts = BTreeMap::<_, (HostState, BTreeSet<&str>)>::new();
        for host in self
            .hosts
            .iter()
            .filter(|host| is_examined(host) || !examined.contains(&(&host.cluster, &host.hostname)))
        {
            let key = (host.cluster.as_str(), host.hostname.as_str(), host.class.as_str());
            let (state, causes) = verdicts.entry(key).or_insert((host.state, BTreeSet::new()));
            *state = host.state.max(*state);
            causes.extend(host.causes.iter().map(String::as_str));
        }
        verdicts
    }

    /// What both have counts once.
    pub fn add(&mut self, other: &Self) {
        self.is_taken |= other.is_taken;
        self.converts |= other.converts;
        self.hosts.extend(other.hosts.iter().cloned());
        self.passed_over.extend(other.passed_over.iter().cloned());
        self.moves.extend(other.moves.iter().cloned());
        self.needs.extend(&other.needs);
        self.balancer_guards.extend(other.balancer_guards.iter().cloned());
        self.renewal = self.renewal.max(other.renewal);
        self.has_external_dns |= other.has_external_dns;
        self.pointers.extend(other.pointers.iter().cloned());
        self.controller_names.extend(other.controller_names.iter().cloned());
    }
}
