//! Which of a table's policies the emitter can carry. Those that are given up leave the table, so that the check does not
//! miss them.

use std::sync::Arc;

use foldhash::HashSet;

use crate::model::Problem;
use crate::model::Severity;
use crate::overlay::gateway_api::emit::{Emitter, MOST_HEADERS, Support};
use crate::overlay::gateway_api::host_plan::at_path;
use crate::overlay::gateway_api::options::Options;
use crate::overlay::gateway_api::remarks::Remarks;
use crate::routing::read::ingress::nginx::blocks;
use crate::routing::{
    Condition, Effect, HeaderChanges, Policy, Rewrite, RouteTable, Rule, RuleSource, TextMatch, kind,
};

/// Returns the remarks for each of the table's hosts.
pub fn settle(options: &Options, emitter: &dyn Emitter, table: &mut RouteTable) -> Vec<Remarks> {
    let mut judge = PolicyJudge {
        options,
        emitter,
        given_up: HashSet::default(),
    };
    let mut all = Vec::new();
    for host in table.hosts() {
        let (mut remarks, mut seen) = (Remarks::default(), HashSet::default());
        for rule in host.rules.iter() {
            // Of a rule that reaches no backend, a route has only the answer, and its listener the certificate.
            let is_written = |policy: &&Policy| match policy.effect {
                Effect::ClientCertificate(_) => true,
                Effect::ResponseHeaders(_) if rule.fixed_answer().is_some_and(|answer| answer.status < 400) => true,
                _ => rule.forward().is_some() || policy.effect.answers_all(),
            };
            for policy in rule
                .reached_policies()
                .iter()
                .map(|policy| &**policy)
                .filter(is_written)
            {
                if seen.insert(std::ptr::from_ref(policy)) {
                    judge.judge(rule, policy, &mut remarks);
                }
            }
            check_headers(options, rule, &mut remarks);
            explain_canary(rule, &mut remarks);
            explain_redirect(rule, &mut remarks);
            explain_refusal(rule, &mut remarks);
        }
        all.push(remarks);
    }
    table.retain_policies(|rule, policy| {
        let is_dropped = matches!(policy.effect, Effect::Unread { .. }) && options.drops(&policy.name);
        // X-Forwarded-Prefix follows the rewrite, and goes with it.
        let mut from_idle = rule
            .policies
            .iter()
            .skip_while(|other| !is_idle_rewrite(&rule.source, other));
        let is_idle = from_idle.any(|other| std::ptr::eq(&**other, policy));
        !is_dropped && !is_idle && !judge.given_up.contains(&std::ptr::from_ref(policy))
    });
    all
}

struct PolicyJudge<'a> {
    options: &'a Options,
    emitter: &'a dyn Emitter,
    given_up: HashSet<*const Policy>,
}

impl PolicyJudge<'_> {
    fn judge(&mut self, rule: &Rule, policy: &Policy, remarks: &mut Remarks) {
        if is_idle_rewrite(&rule.source, policy) {
            let message = format!(
                "its rewrite-target equals the path {}, so the route rewrites nothing; nginx may have cut longer paths down to it",
                rule.listed_path().unwrap_or_default()
            );
            return remarks.differ(
                kind::IDLE_REWRITE,
                &rule.origin.object,
                at_path(rule, message).help("remove the annotation"),
            );
        }
        // The reader has a caveat for the first two, and what a rewrite needs depends on the host's other paths.
        if matches!(
            policy.effect,
            Effect::Closed | Effect::Unread { .. } | Effect::Rewrite(_)
        ) {
            return;
        }
        let (object, field) = (&policy.origin.object, &policy.origin.field);
        let support = match self.options.drops(&policy.name) && blocks::is_setting(&policy.name) {
            true => Support::Lacks(Problem::new(
                "it would take a further rule for each path of every route",
            )),
            false => self.emitter.support(policy),
        };
        let is_given_up = match support {
            Support::Same => false,
            Support::Differs(kind, problem) => {
                remarks.differ(kind, object, problem.at(field));
                false
            }
            Support::Omitted(kind, problem) => {
                remarks.differ(kind, object, problem.at(field));
                true
            }
            Support::Lacks(problem) => {
                remarks.lose(self.options, &policy.name, object, problem.at(field));
                self.options.drops(&policy.name)
            }
        };
        self.given_up.extend(is_given_up.then_some(std::ptr::from_ref(policy)));
    }
}

/// Its author meant the path to stay as it is, and only some releases of ingress-nginx leave it so.
fn is_idle_rewrite(source: &RuleSource, policy: &Policy) -> bool {
    matches!((source, &policy.effect), (RuleSource::Listed(path), Effect::Rewrite(Rewrite::Captures { target, .. })) if path == target)
}

/// The controller's and the Ingress's own share one filter, in which an emitter may need a few places too.
fn check_headers(options: &Options, rule: &Rule, remarks: &mut Remarks) {
    const FOR_THE_EMITTER: [usize; 2] = [4, 1];
    let is_for_headers =
        |policy: &&Arc<Policy>| matches!(policy.effect, Effect::RequestHeaders(_) | Effect::ResponseHeaders(_));
    let kept = || {
        rule.policies
            .iter()
            .filter(is_for_headers)
            .filter(|policy| !options.drops(&policy.name))
    };
    let Some(last) = kept().next_back().filter(|_| rule.forward().is_some()) else {
        return;
    };
    let (request, response) = HeaderChanges::of(kept().map(|policy| &policy.effect));
    let lists = [
        request.set.len(),
        request.remove.len() + FOR_THE_EMITTER[0],
        response.set.len() + FOR_THE_EMITTER[1],
        response.appended.len(),
        response.remove.len(),
    ];
    if lists.into_iter().any(|count| count > MOST_HEADERS) {
        let problem = Problem::new(format!(
            "with those of {}, it changes more headers than a filter takes",
            last.name
        ));
        remarks.block(
            &last.name,
            &last.origin.object,
            problem.at(&last.origin.field).help("leave some to the backend"),
        );
    }
}

fn explain_canary(rule: &Rule, remarks: &mut Remarks) {
    let Some((forward, canary)) = rule
        .forward()
        .and_then(|forward| Some((forward, forward.backends.get(1)?)))
    else {
        return;
    };
    let at_canary = |message: &str, help: &str| Problem::new(message).at(&canary.origin.field).help(help);
    if forward
        .overrides
        .iter()
        .any(|(test, _)| !matches!(test, Condition::Header(_, TextMatch::Exact(_))))
    {
        let message = "canary-by-cookie or canary-by-header-pattern becomes a header match by regular expression, which is optional in Gateway API";
        remarks.differ(
            kind::CANARY_SHARE,
            &canary.origin.object,
            at_canary(message, "check that the implementation has it"),
        );
    }
    let message =
        "while the canary has no ready pods its share of the requests fails, where nginx gave that to the primary";
    let problem = at_canary(message, "take its weight away before you scale it to zero");
    remarks.differ(
        kind::CANARY_SHARE,
        &canary.origin.object,
        problem.with_severity(Severity::Note),
    );
}

/// nginx looks at the size of a body before anything else.
fn explain_redirect(rule: &Rule, remarks: &mut Remarks) {
    let is_limit = |policy: &&Arc<Policy>| matches!(policy.effect, Effect::BodySize(_)) && policy.effect.is_guard();
    if let Some(limit) = rule
        .policies
        .iter()
        .find(is_limit)
        .filter(|_| rule.redirect().is_some())
    {
        let problem = Problem::new("its redirect now answers before the 413 for a large body").at(&limit.origin.field);
        remarks.differ(
            kind::BODY_LIMIT,
            &limit.origin.object,
            problem.with_severity(Severity::Note),
        );
    }
}

fn explain_refusal(rule: &Rule, remarks: &mut Remarks) {
    let is_refusal = |policy: &&Arc<Policy>| policy.effect.decides_access();
    let has_headers = rule
        .effects()
        .any(|effect| matches!(effect, Effect::ResponseHeaders(_)));
    if let Some(refusal) = rule.policies.iter().find(is_refusal).filter(|_| has_headers) {
        let problem = Problem::new(format!(
            "the refusals of {} may lack the headers of its other answers",
            refusal.name
        ));
        remarks.differ(
            kind::HEADERS,
            &refusal.origin.object,
            problem.at(&refusal.origin.field).with_severity(Severity::Note),
        );
    }
}
