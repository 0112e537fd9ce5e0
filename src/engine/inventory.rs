//! What a move to Gateway API has counted. A run may have many streams, one for each build and render, and its report
//! sums them up once.

use std::collections::BTreeSet;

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
    pub renews_certificates: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CountedHost {
    pub hostname: String,
    pub state: HostState,
    /// Of its obstacles.
    pub causes: BTreeSet<String>,
}

/// The worst last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostState {
    Ready,
    Differs,
    Blocked,
}

/// Routes were written for a Gateway.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GatewayMove {
    /// One of the hosts, to try.
    pub hostname: String,
    pub is_https: bool,
    pub namespace: String,
    pub name: String,
    /// None if someone else keeps the Gateway.
    pub class: Option<String>,
    pub is_gateway_new: bool,
    pub keeps_ingresses: bool,
}

impl Inventory {
    /// What both have counts once.
    pub fn add(&mut self, other: &Self) {
        self.is_taken |= other.is_taken;
        self.converts |= other.converts;
        self.hosts.extend(other.hosts.iter().cloned());
        self.passed_over.extend(other.passed_over.iter().cloned());
        self.moves.extend(other.moves.iter().cloned());
        self.needs.extend(&other.needs);
        self.balancer_guards.extend(other.balancer_guards.iter().cloned());
        self.renews_certificates |= other.renews_certificates;
    }
}
