//! Who sends a probe: addresses on both sides of each list, directly and through a balancer.

use std::net::{IpAddr, Ipv4Addr};

use foldhash::HashSet;
use ipnet::IpNet;

use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::routing::{ClientAddress, Effect, Rule, VirtualHost};

/// From the ranges that are kept for documentation, so that no list is likely to have it.
const STRANGER: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 7));
/// Every path is tried from within this many lists.
const MOST_LISTS: usize = 8;
/// Of one address list, this many ranges have their edges tried.
const MOST_RANGES: usize = 64;

#[derive(Clone, PartialEq)]
pub struct Sender {
    pub client: Option<IpAddr>,
    pub headers: Vec<(String, String)>,
}

fn ranges_of(effect: &Effect) -> &[IpNet] {
    if let Effect::Allow(ranges, _) | Effect::Deny(ranges, _) = effect {
        ranges
    } else {
        &[]
    }
}

/// A stranger, and a client from within each address list. There is one at least.
pub fn usual(host: &VirtualHost) -> Vec<Sender> {
    let mut seen = HashSet::default();
    let judging = host
        .rules
        .iter()
        .flat_map(Rule::effects)
        .filter(|effect| effect.client_address().is_some());
    let (mut senders, mut list_count) = (Vec::new(), 0);
    for effect in judging.filter(|effect| seen.insert(std::ptr::from_ref(*effect))) {
        let mut own = on_both_sides(effect);
        own.retain(|sender| !senders.contains(sender));
        list_count += usize::from(!own.is_empty());
        if list_count > MOST_LISTS {
            break;
        }
        senders.extend(own);
    }
    if senders.is_empty() {
        senders.push(Sender {
            client: None,
            headers: Vec::new(),
        });
    }
    senders
}

/// Empty unless the effect goes by an address list, or by a forwarded address.
pub fn on_both_sides(effect: &Effect) -> Vec<Sender> {
    let Some(source) = effect.client_address() else {
        return Vec::new();
    };
    let member = ranges_of(effect).first().map(within).filter(is_possible);
    let clients: Vec<IpAddr> = [STRANGER].into_iter().chain(member).collect();
    let mut senders: Vec<Sender> = clients.iter().map(|client| sender(source, &[*client])).collect();
    match (source, &clients[..]) {
        (ClientAddress::Peer, _) if ranges_of(effect).is_empty() => senders.clear(),
        (ClientAddress::Peer, _) => {}
        (_, &[stranger, member]) => {
            senders.extend([member, stranger].map(|client| sender(&ClientAddress::Peer, &[client])));
            senders.extend([[stranger, member], [member, stranger]].map(|chain| sender(source, &chain)));
        }
        _ => senders.push(sender(&ClientAddress::Peer, &[STRANGER])),
    }
    senders
}

/// The first and the last address of each range, and those just outside.
pub fn at_the_edges(effect: &Effect) -> impl Iterator<Item = Sender> {
    let ranges = ranges_of(effect);
    let edges = |range: &IpNet| {
        let (first, last) = (range.network(), range.broadcast());
        [Some(first), Some(last), moved(first, -1), moved(last, 1)]
    };
    let clients = ranges
        .iter()
        .step_by(ranges.len().div_ceil(MOST_RANGES).max(1))
        .flat_map(edges)
        .flatten()
        .filter(is_possible);
    clients.filter_map(|client| Some(sender(effect.client_address()?, &[client])))
}

/// The first of `chain` is the client, and the others are proxies that it came through before the trusted one.
fn sender(source: &ClientAddress, chain: &[IpAddr]) -> Sender {
    let (header, proxies) = match source {
        ClientAddress::Forwarded { header, trusted } => (header.as_str(), trusted),
        ClientAddress::LastForwarded { skipped } => (FORWARDED_FOR, skipped),
        ClientAddress::Peer => {
            return Sender {
                client: chain.last().copied(),
                headers: Vec::new(),
            };
        }
    };
    let usual = IpAddr::V4(Ipv4Addr::new(10, 0, 0, 2));
    let balancer = proxies
        .first()
        .filter(|range| range.prefix_len() > 0)
        .map_or(usual, within);
    let addresses: Vec<String> = chain.iter().map(IpAddr::to_string).collect();
    Sender {
        client: Some(balancer),
        headers: vec![(header.to_owned(), addresses.join(", "))],
    }
}

/// No client has 0.0.0.0.
fn is_possible(client: &IpAddr) -> bool {
    !client.is_unspecified()
}

fn within(range: &IpNet) -> IpAddr {
    moved(range.network(), 1)
        .filter(|next| range.contains(next))
        .unwrap_or(range.network())
}

fn moved(address: IpAddr, by: i8) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(address) => IpAddr::V4(address.to_bits().checked_add_signed(by.into())?.into()),
        IpAddr::V6(address) => IpAddr::V6(address.to_bits().checked_add_signed(by.into())?.into()),
    })
}
