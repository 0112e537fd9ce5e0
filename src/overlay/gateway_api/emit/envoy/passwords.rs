//! Whether a Secret of passwords fits Envoy Gateway. With one that does not, every request gets 500.

use std::collections::{HashMap, HashSet};

use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Secret;
use crate::model::{Object, Problem, is_filled_in_later};
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::routing::{Effect, RouteTable, kind};

const KEY: &str = ".htpasswd";
const ONLY_HASH: &str = "{SHA}";

pub fn support(fault: Option<&Problem>) -> Support {
    match fault {
        Some(problem) => Support::Lacks(problem.clone()),
        None => Support::differs(
            kind::PASSWORDS,
            format!(
                "Envoy reads the passwords under `{KEY}`, and not those under `auth`, and gives the URL as the realm"
            ),
            "keep the two keys alike until the Ingress is gone",
        ),
    }
}

pub fn unfit(stream: &Stream, table: &RouteTable) -> HashMap<NamespacedName, Problem> {
    let (mut faults, mut seen) = (HashMap::new(), HashSet::new());
    for policy in table
        .hosts()
        .iter()
        .flat_map(|host| host.rules.iter())
        .flat_map(|rule| &rule.policies)
    {
        if let Effect::Passwords(passwords) = &policy.effect
            && seen.insert(&passwords.secret)
        {
            let found = stream
                .find_near(&policy.origin.object, kinds::SECRET, &passwords.secret.name)
                .found();
            faults.extend(fault(&passwords.secret, found.as_ref()).map(|problem| (passwords.secret.clone(), problem)));
        }
    }
    faults
}

fn fault(name: &NamespacedName, found: Option<&Object>) -> Option<Problem> {
    let needs = format!("Envoy Gateway needs passwords under the key `{KEY}`, hashed as {ONLY_HASH}");
    let anew = "set them anew with `htpasswd -s`, under that key beside `auth`".to_owned();
    let Some(secret) = found.map(Secret::of) else {
        let problem = Problem::new(format!("{needs}, and the Secret {name} is not in the input"));
        return Some(problem.help(format!("{anew}, and add the Secret to the input, encrypted or not")));
    };
    let lines = |key: &str| {
        let text = secret
            .text_of(key)
            .filter(|text| !text.starts_with("ENC[") && !is_filled_in_later(text.trim()))?;
        let pair = |line: &str| {
            line.trim()
                .split_once(':')
                .map(|(user, hash)| (user.to_owned(), hash.starts_with(ONLY_HASH)))
        };
        Some(
            text.lines()
                .filter(|line| !line.trim().is_empty())
                .map(|line| pair(line).unwrap_or_default())
                .collect::<Vec<_>>(),
        )
    };
    let fits = |lines: &[(String, bool)]| lines.iter().all(|(_, is_sha)| *is_sha);
    if !secret.keys().any(|key| key == KEY) {
        let help = if lines("auth").is_some_and(|old| fits(&old)) {
            "copy the key `auth` to that key".to_owned()
        } else {
            anew
        };
        return Some(Problem::new(format!("{needs}, and the Secret {name} lacks that key")).help(help));
    }
    // Whoever gave an encrypted Secret that key had Envoy Gateway in mind.
    let new = lines(KEY)?;
    if !fits(&new) {
        return Some(Problem::new(format!("{needs}, and the Secret {name} has another hash there")).help(anew));
    }
    let old: HashSet<String> = lines("auth")?.into_iter().map(|(user, _)| user).collect();
    let message = format!("the Secret {name} has a user under `{KEY}` whom nginx does not know under `auth`");
    new.iter()
        .any(|(user, _)| !old.contains(user))
        .then(|| Problem::new(message).help("give both keys the same users"))
}
