//! Address lists, and whose address they judge.
//!
//! Behind a balancer nginx judges X-Forwarded-For, or the peer if there is none. A Middleware judges one or the other,
//! so such a rule is written twice. Traefik drops the header of a peer that its entry point does not trust, and the
//! balancer then looks like a client. So the second rule never lets a balancer in.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::model::Problem;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{compact, header_regex};
use crate::overlay::gateway_api::host_plan::PlannedRule;
use crate::routing::read::traefik::NOBODY;
use crate::routing::{ClientAddress, Effect, kind};
use crate::wording::{Command, listed_up_to};

/// Where a balancer is likely to be, if the settings do not say.
const PRIVATE: [&str; 5] = [
    "10.0.0.0/8",
    "100.64.0.0/10",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "fc00::/7",
];

/// How a request reaches Traefik.
#[derive(Clone, Copy)]
pub enum Approach<'t> {
    /// With X-Forwarded-For, through these proxies.
    Forwarded(&'t [IpNet]),
    Direct,
}

impl<'t> Approach<'t> {
    /// Those that the rule's guards tell apart.
    pub fn all(rule: &PlannedRule<'t>) -> impl Iterator<Item = Self> + use<'t> {
        rule.from
            .effects()
            .find_map(trusted_proxies)
            .map(Self::Forwarded)
            .into_iter()
            .chain([Self::Direct])
    }

    pub fn header_match(self) -> Option<Value> {
        let Self::Forwarded(trusted) = self else { return None };
        // If every proxy is trusted nginx takes the first address, and Traefik can only count from the last.
        Some(header_regex(
            FORWARDED_FOR,
            if is_everyone(trusted) { "^[^,]+$" } else { "^.+$" },
        ))
    }

    /// None for the peer's address.
    pub fn strategy(self, effect: &Effect) -> Option<Value> {
        let trusted = trusted_proxies(effect).filter(|_| matches!(self, Self::Forwarded(_)))?;
        Some(if is_everyone(trusted) {
            json!({"depth": 1})
        } else {
            json!({"excludedIPs": texts(trusted)})
        })
    }
}

/// If the effect judges X-Forwarded-For.
pub fn trusted_proxies(effect: &Effect) -> Option<&[IpNet]> {
    match effect.client_address()? {
        ClientAddress::Forwarded { header, trusted } if header.eq_ignore_ascii_case(FORWARDED_FOR) => Some(trusted),
        _ => None,
    }
}

fn is_everyone(ranges: &[IpNet]) -> bool {
    ranges.iter().any(|range| range.prefix_len() == 0)
}

fn texts(ranges: &[IpNet]) -> Vec<String> {
    ranges.iter().map(IpNet::to_string).collect()
}

pub fn support(effect: &Effect) -> Support {
    let problem = match (effect.client_address(), trusted_proxies(effect)) {
        (_, Some(trusted)) if is_everyone(trusted) => Problem::new(
            "its address list judges X-Forwarded-For from any peer; the routes take it with a single address, and \
             refuse what may be a balancer's own",
        )
        .help(format!(
            "have Traefik's entry points trust the balancer in `forwardedHeaders.trustedIPs`; if there are more proxies, \
             name them in the controller's proxy-real-ip-cidr; if there is none, add {}",
            Command::set("gateway-api.drop", "use-forwarded-headers")
        )),
        (_, Some(trusted)) => Problem::new("its address list judges X-Forwarded-For, and refuses the balancer's requests until Traefik trusts it")
            .help(format!("give Traefik's entry points `forwardedHeaders.trustedIPs` with {}", listed_up_to(6, trusted.iter()))),
        (Some(ClientAddress::Forwarded { header, .. }), None) => {
            let message = format!("its address list judges the header {header}, and Traefik reads only {FORWARDED_FOR}");
            let help = format!("if the balancer sets that too, add {}", Command::set("gateway-api.drop", "forwarded-for-header"));
            return Support::Lacks(Problem::new(message).help(help));
        }
        _ => Problem::new("its address list holds only if Traefik sees the clients' own addresses")
            .help("give Traefik's Service `externalTrafficPolicy: Local` or the PROXY protocol, and test from a refused address"),
    };
    Support::Differs(kind::CLIENT_ADDRESS, problem)
}

/// Traefik has no list of denied addresses, so the rest of them are allowed.
pub fn allow_list(effect: &Effect, approach: Approach) -> Value {
    let all = [IpNet::from(Ipv4Net::default()), IpNet::from(Ipv6Net::default())];
    let mut allowed = match effect {
        Effect::Allow(ranges, _) => ranges.clone(),
        Effect::Deny(ranges, _) => without(&all, ranges),
        _ => Vec::new(),
    };
    if let (Approach::Direct, Some(trusted)) = (approach, trusted_proxies(effect)) {
        let private: Vec<IpNet> = PRIVATE.iter().filter_map(|range| range.parse().ok()).collect();
        let balancers = match effect {
            _ if !is_everyone(trusted) => trusted,
            // A balancer with a public address is in no list of allowed clients, but it is among those not denied.
            Effect::Allow(..) => &private,
            _ => &all[..],
        };
        allowed = without(&allowed, balancers);
    }
    let ranges = if allowed.is_empty() {
        vec![NOBODY.to_owned()]
    } else {
        texts(&allowed)
    };
    json!({"ipAllowList": compact(json!({"sourceRange": ranges, "ipStrategy": approach.strategy(effect)}))})
}

/// Halves each range until every part is wholly in or wholly out.
fn without(ranges: &[IpNet], removed: &[IpNet]) -> Vec<IpNet> {
    let removed = IpNet::aggregate(&removed.to_vec());
    let mut left = Vec::new();
    let mut open: Vec<IpNet> = ranges.iter().rev().map(IpNet::trunc).collect();
    while let Some(range) = open.pop() {
        // The removed ranges are sorted and apart, so only the last that starts before its end can meet it.
        let last = removed[..removed.partition_point(|one| one.network() <= range.broadcast())].last();
        match last {
            Some(one) if one.contains(&range) => {}
            Some(one) if range.contains(one) => {
                let halves: Vec<IpNet> = range.subnets(range.prefix_len() + 1).into_iter().flatten().collect();
                open.extend(halves.into_iter().rev());
            }
            _ => left.push(range),
        }
    }
    left
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    #[test]
    fn what_is_left_of_some_ranges_lacks_just_the_removed() {
        let parse = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect::<Vec<IpNet>>();
        let removed = parse(&["10.1.0.0/16", "10.0.0.9/8", "192.0.2.7/32", "2001:db8::/32"]);
        let addresses = "0.0.0.0 9.255.255.255 10.0.0.0 10.2.0.1 10.255.255.255 11.0.0.0 192.0.2.6 192.0.2.7 192.0.2.8 ::1 2001:db8::1 2001:db9::";
        for ranges in [parse(&["0.0.0.0/0", "::/0"]), parse(&["10.2.0.0/16", "192.0.2.0/24"])] {
            let left = without(&ranges, &removed);
            for text in addresses.split(' ') {
                let address: IpAddr = text.parse().unwrap();
                let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
                assert_eq!(is_in(&left), is_in(&ranges) && !is_in(&removed), "{text}");
            }
        }
    }
}
