//! The rules that answer some of a path's requests themselves, by their method or a header.
//!
//! Each has the match of a rule that forwards and one demand more, so that it outranks that rule whatever its other
//! demands are. Where all but some methods are refused, it is the rule that forwards that has the demand more.

use super::rules::{Filter, MatchVariant, RuleDraft, header_regex};
use crate::overlay::gateway_api::host_plan::PlannedRule;
use crate::routing::{Effect, FixedAnswer, Pattern, Requests};

/// A header's match holds 4096 characters.
const LONGEST_ALTERNATIVES: usize = 4000;

pub fn of<'t>(rule: &PlannedRule<'t>) -> impl Iterator<Item = &'t FixedAnswer> + use<'t> {
    rule.effects().filter_map(|effect| {
        if let Effect::Fixed(answer) = effect {
            Some(answer)
        } else {
            None
        }
    })
}

/// Narrows `forwarding`, and returns the rules that go before it. `filters` gives those of an answer.
pub fn before(
    rule: &PlannedRule,
    forwarding: &mut [RuleDraft],
    filters: &dyn Fn(&FixedAnswer) -> Vec<Filter>,
) -> Vec<RuleDraft> {
    let mut allowed: Option<Vec<&String>> = None;
    for answer in of(rule) {
        if let Requests::WithOtherMethod(methods) = &answer.to {
            allowed
                .get_or_insert_with(|| methods.iter().collect())
                .retain(|method| methods.contains(method));
        }
    }
    let with_method = |variant: &MatchVariant, method: &String| MatchVariant {
        method: Some(method.clone()),
        ..variant.clone()
    };
    let mut taken = Vec::new();
    for draft in forwarding {
        draft.variants = allowed
            .iter()
            .flatten()
            .map(|method| with_method(&MatchVariant::default(), method))
            .collect();
        taken.extend(draft.each_variant().map(|variant| MatchVariant {
            headers: draft.headers.clone(),
            ..variant
        }));
    }

    let mut drafts: Vec<(u16, RuleDraft)> = Vec::new();
    for answer in of(rule) {
        let variants: Vec<MatchVariant> = match &answer.to {
            Requests::WithMethod(methods) => taken
                .iter()
                .flat_map(|variant| methods.iter().map(|method| with_method(variant, method)))
                .collect(),
            Requests::WithHeader(name, patterns) => {
                let with_header = |variant: &MatchVariant, regex: &str| {
                    let headers = [&variant.headers[..], &[header_regex(name, regex)]].concat();
                    MatchVariant {
                        headers,
                        ..variant.clone()
                    }
                };
                let regexes = any_of(patterns);
                taken
                    .iter()
                    .flat_map(|variant| regexes.iter().map(|regex| with_header(variant, regex)))
                    .collect()
            }
            Requests::WithOtherMethod(_) | Requests::All => vec![MatchVariant::default()],
        };
        if !drafts
            .last()
            .is_some_and(|(status, _)| *status == answer.status && answer.body.is_none())
        {
            drafts.push((
                answer.status,
                RuleDraft {
                    filters: filters(answer),
                    ..RuleDraft::failing(rule.path.clone())
                },
            ));
        }
        if let Some((_, draft)) = drafts.last_mut() {
            variants.into_iter().for_each(|variant| {
                draft
                    .variants
                    .extend((!draft.variants.contains(&variant)).then_some(variant))
            });
        }
    }
    drafts.into_iter().map(|(_, draft)| draft).collect()
}

/// As few expressions as hold them all. Each takes the whole value, so that anchoring does not matter.
fn any_of(patterns: &[Pattern]) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for one in patterns.iter().map(|pattern| format!("(?:{})", pattern.text())) {
        match lists
            .last_mut()
            .filter(|list| list.len() + one.len() < LONGEST_ALTERNATIVES)
        {
            Some(list) => *list += &format!("|{one}"),
            None => lists.push(one),
        }
    }
    lists.iter().map(|list| format!(".*(?:{list}).*")).collect()
}
