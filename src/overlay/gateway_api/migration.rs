//! The steps that move the Ingresses of one class: read, plan, write and check, apply, report.

use std::collections::HashMap;

use super::emit::Emitter;
use super::environments::Environments;
use super::existing::{Existing, ExistingIndex};
use super::host_plan::HostPlan;
use super::neighbours::steering::Steering;
use super::options::Options;
use super::plan::{Planner, policies};
use super::remarks::Remarks;
use super::select::ClassGroup;
use super::unseen::UnseenHosts;
use super::write::home::GatewayHome;
use super::write::{self, RouteWriter, WrittenObjects};
use super::{check, controller, obstacles, report};
use crate::controllers::classes::ServedIngress;
use crate::engine::{Context, Environment};
use crate::model::Id;
use crate::routing::RouteTable;
use crate::routing::read::ingress::{self, ControllerFacts, Refused};

/// The Ingress class that each Gateway serves, by its name.
pub type Tenants = HashMap<(Environment, String), String>;

/// Takes the options and the Gateway's class.
pub type EmitterFor<'a> = &'a dyn Fn(&Options, &str) -> Box<dyn Emitter>;

/// One entry of the config at work.
pub struct Migration<'a> {
    pub options: &'a Options,
    pub emitter_for: EmitterFor<'a>,
    pub environments: Environments,
    pub steering: Steering,
    pub unseen: &'a UnseenHosts,
    pub existing: ExistingIndex,
    pub tenants: &'a mut Tenants,
}

impl Migration<'_> {
    pub fn move_group(&mut self, group: &ClassGroup, cx: &mut Context) {
        self.existing.refresh(cx.stream, &self.environments);
        let existing = self.existing.seen_from(cx.stream, group.environment);
        let home = GatewayHome::find(self.options, group, &existing, cx.stream.cluster.as_ref());
        let emitter = (self.emitter_for)(self.options, home.class(self.options));
        self.move_with(&*emitter, group, &existing, &home, cx);
    }

    fn move_with(
        &mut self,
        emitter: &dyn Emitter,
        group: &ClassGroup,
        existing: &Existing,
        home: &GatewayHome,
        cx: &mut Context,
    ) {
        let options = self.options;
        let mut table = read(cx, group);
        let of_policies = policies::settle(options, emitter, &mut table);
        let mut shared = self.remarks_for_all(group, &table, home);
        let shared_differences = std::mem::take(&mut shared.differences);
        let planner = Planner {
            stream: cx.stream,
            options,
            emitter,
            group,
            environments: &self.environments,
            table: &table,
            of_ingresses: &self.remarks_by_ingress(cx, group, &table),
            shared: &shared,
        };
        let mut hosts = planner.hosts(&of_policies);
        hosts.iter_mut().for_each(|host| self.unseen.block(cx.stream, host));
        write::earlier::find(emitter, existing, home, &mut hosts);
        emitter.review(&mut hosts);
        let writer = RouteWriter {
            stream: cx.stream,
            options,
            emitter,
            group,
            existing,
            home,
        };
        let written = check::write_checked(&writer, &table, &mut hosts);

        let moving: Vec<&HostPlan> = hosts.iter().filter(|host| host.moves()).collect();
        let has_moved = options.converts() && !moving.is_empty();
        if has_moved && !self.apply(written, group, cx) {
            return;
        }
        report::about_hosts(cx, group.class.name, &hosts, &shared_differences, has_moved);
        if !moving.is_empty() {
            let general = controller::defaults(group, &moving)
                .into_iter()
                .chain(emitter.general_findings(&moving));
            general.for_each(|finding| cx.report(finding));
        }
    }

    fn remarks_for_all(&mut self, group: &ClassGroup, table: &RouteTable, home: &GatewayHome) -> Remarks {
        let mut remarks = Remarks::default();
        remarks.weigh(self.options, &table.caveats.0);
        controller::add_remarks(group, &mut remarks);
        if self.options.converts() {
            let tenant = self.tenants.entry((
                group.environment,
                self.options.gateway.clone().unwrap_or(home.name.clone()),
            ));
            home.check(
                self.options,
                group,
                tenant.or_insert_with(|| group.class.name.to_owned()),
                &mut remarks,
            );
        }
        remarks
    }

    fn remarks_by_ingress(
        &self,
        cx: &Context,
        group: &ClassGroup,
        table: &RouteTable,
    ) -> foldhash::HashMap<Id, Remarks> {
        let judge = |served: &ServedIngress| {
            let (ingress, mut remarks) = (&served.ingress, Remarks::default());
            remarks.weigh(
                self.options,
                table.object_caveats.get(&ingress.id).into_iter().flat_map(|own| &own.0),
            );
            obstacles::check(cx, group, ingress, &mut remarks);
            self.steering.check(cx.stream, ingress, &mut remarks);
            (ingress.id, remarks)
        };
        group
            .members
            .values()
            .filter(|member| member.left_out.is_none())
            .map(|member| judge(member.served))
            .collect()
    }

    /// All that the class needs is one fix, so it is made whole or not at all. Returns whether it was.
    fn apply(&self, mut written: WrittenObjects, group: &ClassGroup, cx: &mut Context) -> bool {
        let keeps_ingresses = self.options.keep_ingress;
        let why = if keeps_ingresses {
            "serves what the Ingress does"
        } else {
            "routes replace the Ingress"
        };
        let mut inventory = std::mem::take(&mut written.inventory);
        inventory
            .balancer_guards
            .extend(group.settings.balancer_guards.iter().map(|guard| guard.text.clone()));
        let is_made = cx.fix(why, |edit| {
            write::apply(written, keeps_ingresses, group.class.vendor, edit)
        });
        if is_made {
            cx.inventory.add(&inventory);
        }
        is_made
    }
}

fn read(cx: &Context, group: &ClassGroup) -> RouteTable {
    let facts = ControllerFacts {
        vendor: group.class.vendor,
        is_certain: group.class.is_certain,
        nginx: &group.settings,
        flags: group.flags,
    };
    let members: Vec<&ServedIngress> = group.members.values().map(|member| member.served).collect();
    ingress::table(cx.stream, &facts, &members, Refused::Doubt)
}
