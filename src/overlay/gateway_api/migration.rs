//! The steps that move the Ingresses of one class: read, plan, write and check, apply, report.

use std::collections::{HashMap, HashSet};

use super::emit::{Emitter, EmitterInput, WITH_OWN_OBJECTS};
use super::environments::Environments;
use super::existing::{Existing, ExistingIndex};
use super::host_plan::HostPlan;
use super::implementation::{self, ImplementationChoice};
use super::neighbours::steering::Steering;
use super::options::Options;
use super::plan::{Planner, policies};
use super::remarks::{Remark, Remarks};
use super::select::ClassGroup;
use super::unseen::UnseenHosts;
use super::write::home::GatewayHome;
use super::write::{self, RouteWriter, WrittenObjects};
use super::{check, controller, obstacles, report};
use crate::controllers::classes::ServedIngress;
use crate::engine::{Context, Environment};
use crate::model::Id;
use crate::routing::RouteTable;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::read::ingress::{self, ControllerFacts, Refused};

/// The Ingress class that each Gateway serves, by its name.
pub type Tenants = HashMap<(Environment, String), String>;

pub type EmitterFor<'a> = &'a dyn Fn(&EmitterInput) -> Box<dyn Emitter>;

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

/// Where one class's routes go, whatever the implementation.
struct MoveSite<'a> {
    group: &'a ClassGroup<'a>,
    existing: &'a Existing,
    home: &'a GatewayHome,
}

/// What the move comes to on one implementation.
struct CheckedMove<'t> {
    emitter: Box<dyn Emitter>,
    hosts: Vec<HostPlan<'t>>,
    written: WrittenObjects<'t>,
    /// Those that hold for every host.
    differences: Vec<Remark>,
}

impl Migration<'_> {
    pub fn move_group(&mut self, group: &ClassGroup, cx: &mut Context) {
        let options = self.options;
        self.existing.refresh(cx.stream, &self.environments);
        let existing = &self.existing.seen_from(cx.stream, group.environment);
        let home = &GatewayHome::find(options, group, existing, cx.stream.cluster.as_ref());
        let site = MoveSite { group, existing, home };
        let mut shared = self.check_home(group, home);
        let choice = implementation::choose(cx.stream, options, group, home.class(options), &mut shared);

        let mut table = read(cx, group);
        let CheckedMove {
            emitter,
            hosts,
            written,
            differences,
        } = self.work_out(cx, &site, choice, shared.clone(), &mut table);
        let others = if choice.is_named {
            Vec::new()
        } else {
            self.try_own_objects(cx, &site, &shared, &hosts)
        };
        let moving: Vec<&HostPlan> = hosts.iter().filter(|host| host.moves()).collect();
        let has_moved = options.converts() && !moving.is_empty();
        if has_moved && !self.apply(written, group, cx) {
            return;
        }
        report::about_hosts(cx, group.class.name, &hosts, &differences, has_moved, &others);
        if !moving.is_empty() {
            let general = controller::defaults(group, &*emitter, &moving)
                .into_iter()
                .chain(emitter.general_findings(&moving));
            general.for_each(|finding| cx.report(finding));
        }
    }

    /// Plans, writes and checks, and changes nothing. `shared` holds for every host.
    fn work_out<'t>(
        &self,
        cx: &Context,
        site: &MoveSite,
        choice: ImplementationChoice,
        mut shared: Remarks,
        table: &'t mut RouteTable,
    ) -> CheckedMove<'t> {
        let (options, stream, &MoveSite { group, existing, home }) = (self.options, &*cx.stream, site);
        let own = (self.emitter_for)(&EmitterInput {
            profile: choice.profile,
            is_named: choice.is_named,
            options,
            stream,
            table,
            settings: group.is_nginx().then_some(&group.settings),
            home,
            existing,
        });
        let emitter = &*own;
        let of_policies = policies::settle(options, emitter, table);
        let table = &*table;
        shared.weigh(options, &table.caveats.0);
        controller::add_remarks(group, emitter, &mut shared);
        let differences = std::mem::take(&mut shared.differences);
        let planner = Planner {
            stream,
            options,
            emitter,
            group,
            environments: &self.environments,
            table,
            of_ingresses: &self.remarks_by_ingress(cx, group, table),
            shared: &shared,
        };
        let mut hosts = planner.hosts(&of_policies);
        hosts.iter_mut().for_each(|host| self.unseen.block(stream, host));
        write::earlier::find(emitter, existing, home, &mut hosts);
        emitter.review(&mut hosts);
        let writer = RouteWriter {
            stream,
            options,
            emitter,
            group,
            existing,
            home,
            unseen: self.unseen,
        };
        let written = check::write_checked(&writer, table, &mut hosts);
        CheckedMove {
            emitter: own,
            hosts,
            written,
            differences,
        }
    }

    /// For each implementation whose own objects lbfix can write, the hosts that would move with those.
    fn try_own_objects(
        &self,
        cx: &Context,
        site: &MoveSite,
        shared: &Remarks,
        hosts: &[HostPlan],
    ) -> Vec<(&'static str, HashSet<String>)> {
        let try_one = |name: &'static str| {
            let (choice, mut table) = (
                ImplementationChoice {
                    profile: Profile::called(name),
                    is_named: true,
                },
                read(cx, site.group),
            );
            let tried = self.work_out(cx, site, choice, shared.clone(), &mut table);
            (
                name,
                tried
                    .hosts
                    .iter()
                    .filter(|host| host.moves())
                    .map(|host| host.hostname.to_owned())
                    .collect(),
            )
        };
        let is_worth_it = hosts.iter().any(|host| host.is_asked_for && !host.moves());
        WITH_OWN_OBJECTS
            .into_iter()
            .filter(|_| is_worth_it)
            .map(try_one)
            .collect()
    }

    fn check_home(&mut self, group: &ClassGroup, home: &GatewayHome) -> Remarks {
        let mut remarks = Remarks::default();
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
            obstacles::check(cx, self.options, group, ingress, &mut remarks);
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
        traefik: None,
        vendor: group.class.vendor,
        is_certain: group.class.is_certain,
        nginx: &group.settings,
        flags: group.flags,
    };
    let members: Vec<&ServedIngress> = group.members.values().map(|member| member.served).collect();
    ingress::table(cx.stream, &facts, &members, Refused::Doubt)
}
