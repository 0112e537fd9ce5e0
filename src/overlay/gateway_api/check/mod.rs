//! Checks a conversion: reads the written routes back into a table, and compares its answers with the old controller's.
//! A request that was refused and is now served blocks a host. Any other difference becomes a remark.

mod answers;
mod explain;
mod read_back;
mod staying;

use rayon::prelude::*;

use super::host_plan::HostPlan;
use super::remarks::Remark;
use super::write::{RouteWriter, WrittenObjects};
use crate::model::OBJECTS_PER_TASK;
use crate::routing::{RouteTable, kind};
use answers::Observation;
pub use explain::is_widespread;
use read_back::ReadBack;
use staying::NameOwners;

/// Writes the hosts that can move. One that is blocked changes what the others need, so they are written anew.
pub fn write_checked<'t>(writer: &RouteWriter, before: &RouteTable, hosts: &mut [HostPlan<'t>]) -> WrittenObjects<'t> {
    let mut owners = NameOwners::new();
    for (position, host) in hosts.iter().enumerate() {
        owners.extend(host.names.iter().map(|name| (name.hostname(), position)));
    }
    staying::keep_guarded_routes(writer, &owners, hosts);
    loop {
        if !writer.options.keep_ingress {
            staying::keep_what_others_need(before, &owners, hosts);
        }
        let moving: Vec<&HostPlan> = hosts.iter().filter(|host| host.moves()).collect();
        let written = writer.write(&moving);
        let moving_count = moving.len();
        if moving_count == 0 {
            return written;
        }
        let after = ReadBack::of(writer, &written);
        let observe = |host: &HostPlan| answers::observe(before, &after, host);
        let observed: Vec<Vec<Observation>> = hosts.par_iter().with_max_len(OBJECTS_PER_TASK).map(observe).collect();

        let is_safe = observed.iter().flatten().all(|seen| !stops(&seen.remark));
        for (position, observations) in observed.into_iter().enumerate() {
            for Observation { intruder, remark } in observations {
                let intruder = intruder.and_then(|hostname| owners.get(hostname.as_str()).copied());
                if stops(&remark) {
                    block(&mut hosts[intruder.unwrap_or(position)], intruder.is_some(), remark);
                } else if is_safe {
                    let owner = intruder.filter(|_| !hosts[position].moves()).unwrap_or(position);
                    hosts[owner].remarks.add(remark);
                }
            }
        }
        if is_safe {
            return written;
        }
        // Each round must stop a host, or it would never end.
        if hosts.iter().filter(|host| host.moves()).count() == moving_count {
            for host in hosts.iter_mut().filter(|host| host.moves()) {
                host.block(
                    "a guard that would not hold",
                    "the routes would serve a request that a guard kept out",
                    "report a bug",
                );
            }
        }
    }
}

fn stops(remark: &Remark) -> bool {
    [kind::OPENED, kind::BLOCKED].contains(&remark.kind)
}

fn block(host: &mut HostPlan, is_intruder: bool, mut remark: Remark) {
    remark.cause = Some(
        if is_intruder {
            "a wildcard over a guarded host"
        } else if remark.kind == kind::BLOCKED {
            "a snippet's rank"
        } else {
            "a guard that would not hold"
        }
        .to_owned(),
    );
    if is_intruder {
        (remark.object, remark.problem.field) = (host.anchor.object.clone(), host.anchor.field.clone());
    }
    host.remarks.add(remark);
}
