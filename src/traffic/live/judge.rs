//! Whether two live answers agree, and if not, whether the conversion has named the difference.

use std::collections::BTreeSet;

use super::forecast::Expected;
use super::{Probe, ProbeAnswer, location};
use crate::k8s::hostnames::wildcard_for;
use crate::routing::kind::{self, RouteKind};
use crate::secrets::credentials::{MASK, is_header_for_one};
use crate::wording::listed_up_to;

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// The old proxy refuses the request, and the new one serves it.
    Opened,
    Unanswered,
    Differs,
    Named,
    /// The conversion has left the host on the old proxy.
    Stays,
    Same,
}

pub struct Disagreement {
    pub standing: Standing,
    /// `status`, `Location`, `certificate`, a header's name, or the kind under which the conversion names it.
    pub aspect: String,
    pub request: String,
    /// Of the old proxy and of the new.
    pub answers: [String; 2],
}

pub struct HostResult {
    pub host: String,
    pub request_count: usize,
    /// The manifests have no route for it.
    pub lacks_route: bool,
    /// The old proxy answered each request with 404 or an error, as a wrong address would.
    pub is_idle: bool,
    /// The gravest first.
    pub disagreements: Vec<Disagreement>,
}

impl HostResult {
    pub fn standing(&self) -> Standing {
        self.disagreements
            .first()
            .map_or(Standing::Same, |first| first.standing)
    }
}

/// The gravest first. `answers` are those to the probes, in their order; a probe beyond them is unanswered.
pub fn judge(probes: &[Probe], answers: &[[ProbeAnswer; 2]]) -> Vec<HostResult> {
    let unsent = [0, 1].map(|_| ProbeAnswer::Silent("it was not sent".to_owned()));
    let exchanges: Vec<_> = probes
        .iter()
        .zip(answers.iter().chain(std::iter::repeat(&unsent)))
        .collect();
    // A port may be closed as the manifests say, but an address that never answers proves nothing.
    let is_alive = [0, 1].map(|side| {
        answers
            .iter()
            .any(|both| matches!(both[side], ProbeAnswer::Http { .. }))
    });
    let of_host = |exchanges: &[(&Probe, &[ProbeAnswer; 2])]| {
        let each = exchanges
            .iter()
            .flat_map(|&(probe, answers)| Exchange { probe, answers }.disagreements(is_alive));
        let mut disagreements: Vec<Disagreement> = each.collect();
        disagreements.sort_by_key(|one| one.standing);
        HostResult {
            host: exchanges[0].0.owner.clone(),
            request_count: exchanges.len(),
            lacks_route: exchanges[0].0.forecast.lacks_route,
            is_idle: !exchanges[0].0.owner.is_empty()
                && exchanges
                    .iter()
                    .all(|(_, [old, _])| status(old).is_some_and(|status| status == 404 || status >= 500)),
            disagreements,
        }
    };
    let mut results: Vec<HostResult> = exchanges.chunk_by(|a, b| a.0.owner == b.0.owner).map(of_host).collect();
    results.sort_by_key(HostResult::standing);
    results
}

struct Exchange<'a> {
    probe: &'a Probe,
    answers: &'a [ProbeAnswer; 2],
}

fn status(answer: &ProbeAnswer) -> Option<u16> {
    match answer {
        ProbeAnswer::Http { status, .. } => Some(*status),
        _ => None,
    }
}

/// All its values, joined. None if the answer lacks it.
fn header(answer: &ProbeAnswer, name: &str) -> Option<String> {
    let ProbeAnswer::Http { headers, .. } = answer else {
        return None;
    };
    let own = headers.iter().filter(|(own, _)| own == name);
    let values: Vec<&str> = own.flat_map(|(_, value)| value.split(',').map(str::trim)).collect();
    Some(values.join(",")).filter(|_| !values.is_empty())
}

fn is_redirect(answer: &ProbeAnswer) -> bool {
    status(answer).is_some_and(|status| (300..400).contains(&status))
}

impl Exchange<'_> {
    fn disagreements(&self, is_alive: [bool; 2]) -> Vec<Disagreement> {
        let forecast = &self.probe.forecast;
        let in_words = |answer| self.describe(answer);
        // One proxy ends TLS for any name and answers 404, where another hangs up.
        let statuses = self.answers.each_ref().map(status);
        let is_silent = self.answers.iter().any(|one| matches!(one, ProbeAnswer::Silent(_)));
        if statuses == [Some(404), None] && !forecast.was_served && !is_silent && is_alive[1] {
            return Vec::new();
        }
        let is_missing = |side: usize| match &self.answers[side] {
            ProbeAnswer::Http { .. } => false,
            _ if !is_alive[side] => true,
            ProbeAnswer::Silent(_) => true,
            ProbeAnswer::Refused => !(forecast.has_no_listener[side] || (side == 1 && forecast.stays)),
            // That both hang up says nothing, unless the manifests say that they would.
            ProbeAnswer::Closed(_) => status(&self.answers[1 - side]).is_none() && !self.expects_no_answer(),
        };
        if is_missing(0) || is_missing(1) {
            return vec![self.disagreement(Standing::Unanswered, "answer", self.answers.each_ref().map(in_words))];
        }
        if self.is_opened() {
            return vec![self.disagreement(Standing::Opened, "status", self.answers.each_ref().map(in_words))];
        }
        let of_reply = self.differing_reply().map(|aspect| {
            let (standing, aspect) = self
                .name()
                .map_or((Standing::Differs, aspect), |kind| (Standing::Named, kind.name));
            self.disagreement(standing, aspect, self.answers.each_ref().map(in_words))
        });
        let mut all = Vec::from_iter(of_reply);
        if all.is_empty() {
            all.extend(forecast.headers.iter().filter_map(|name| self.differing_header(name)));
        }
        // Where the new proxy is not meant to serve the request, its certificate is another host's.
        if all.iter().all(|one| one.aspect != kind::NO_HTTPS.name) {
            all.extend(self.differing_certificate());
        }
        if forecast.stays {
            all.iter_mut().for_each(|one| one.standing = Standing::Stays);
        }
        all
    }

    fn disagreement(&self, standing: Standing, aspect: &str, answers: [String; 2]) -> Disagreement {
        Disagreement {
            standing,
            aspect: aspect.to_owned(),
            request: self.probe.describe(),
            answers,
        }
    }

    fn expects_no_answer(&self) -> bool {
        // To nginx, 444 means to hang up.
        self.probe.forecast.asks_for_certificate || self.probe.forecast.refusals.contains(&444)
    }

    fn describe(&self, answer: &ProbeAnswer) -> String {
        match (answer, self.location(answer)) {
            (ProbeAnswer::Http { status, .. }, Some(location)) => format!("{status} to {location}"),
            (ProbeAnswer::Http { status, .. }, None) => status.to_string(),
            (ProbeAnswer::Refused, _) => "the connection is refused".to_owned(),
            (ProbeAnswer::Closed(how), _) => format!("the connection is closed: {how}"),
            (ProbeAnswer::Silent(why), _) => format!("no answer: {why}"),
        }
    }

    fn location(&self, answer: &ProbeAnswer) -> Option<String> {
        let written = header(answer, "location").filter(|_| is_redirect(answer))?;
        Some(self.resolved(&written))
    }

    /// Its Location without the query.
    fn page(&self, answer: &ProbeAnswer) -> Option<String> {
        Some(self.location(answer)?.split('?').next()?.to_owned())
    }

    fn resolved(&self, written: &str) -> String {
        location::resolved(written, self.probe.is_https, &self.probe.host)
    }

    /// Whether the old proxy's answer is a refusal, and the new one's is none.
    fn is_opened(&self) -> bool {
        let ([old, new], forecast) = (self.answers, &self.probe.forecast);
        let is_refused = match status(old) {
            Some(401 | 403 | 407 | 495 | 496) => true,
            Some(400) | None if forecast.asks_for_certificate => true,
            Some(300..400) => forecast.has_login[0] && forecast.named.iter().all(|(_, [old, _])| *old == Expected::Any),
            Some(status) => forecast.refusals.contains(&status),
            None => forecast.refusals.contains(&444),
        };
        let is_preflight = self.probe.method == "OPTIONS" && self.name().is_some();
        // A redirect that neither the proxy nor a login makes is the application's.
        let is_from_backend = !forecast.redirects[1] && !forecast.has_login[1] && self.page(old) != self.page(new);
        let is_served = status(new).is_some_and(|status| status < 300) || (is_redirect(new) && is_from_backend);
        is_refused && !is_preflight && is_served
    }

    fn differing_reply(&self) -> Option<&'static str> {
        let [old, new] = self.answers;
        if status(old) != status(new) {
            return Some("status");
        }
        // An application or a login server may put a new state or nonce into each redirect.
        let forecast = &self.probe.forecast;
        let is_fixed = forecast.redirects[0] && !forecast.has_login[0];
        let without_values = |location: String| match location.split_once('?').filter(|_| !is_fixed) {
            Some((page, query)) => {
                let names: BTreeSet<&str> = query.split('&').filter_map(|pair| pair.split('=').next()).collect();
                format!("{page}?{names:?}")
            }
            None => location,
        };
        (self.location(old).map(without_values) != self.location(new).map(without_values)).then_some("Location")
    }

    /// The name that the conversion has for the two answers, if they are the ones that it foresaw.
    fn name(&self) -> Option<RouteKind> {
        let ([old, new], forecast) = (self.answers, &self.probe.forecast);
        let is_as = |answer: &ProbeAnswer, expected: &Expected| match expected {
            // A proxy that ends TLS for any name answers 404 instead.
            Expected::NoListener => status(answer).is_none_or(|status| status == 404),
            Expected::Status(444) => status(answer).is_none_or(|status| status == 444),
            Expected::Status(wanted) => status(answer) == Some(*wanted),
            Expected::Redirect(wanted, location) => {
                status(answer) == Some(*wanted) && self.location(answer) == Some(self.resolved(location))
            }
            Expected::Preflight => status(answer).is_some_and(|status| status < 300),
            Expected::Any => true,
        };
        let mut named = forecast.named.iter();
        if let Some((kind, _)) = named.find(|(_, both)| is_as(old, &both[0]) && is_as(new, &both[1])) {
            return Some(*kind);
        }
        // A Gateway's shared redirect to HTTPS, and its way with `%2F`, hold for what has no rule too.
        let host = Some(self.probe.host.as_str());
        let stays_on_host = self
            .location(new)
            .is_some_and(|location| location.split('/').nth(2) == host);
        if !forecast.was_served && status(old) == Some(404) && stays_on_host {
            return Some(kind::NOW_SERVED);
        }
        let page = |answer| self.page(answer);
        let is_same_login =
            page(old).is_some() && (page(old) == page(new) || (forecast.loses_sign_in && status(new) == Some(401)));
        let are_both = |is_it: fn(Option<u16>) -> bool| is_it(status(old)) && is_it(status(new));
        if forecast.has_login == [true, true] && is_same_login {
            Some(kind::LOGIN)
        } else if forecast.asks_for_certificate
            && are_both(|status| matches!(status, None | Some(400 | 403 | 421 | 495 | 496)))
        {
            Some(kind::CLIENT_CERTIFICATE)
        } else if self.probe.method == "OPTIONS" && are_both(|status| matches!(status, Some(200 | 204))) {
            Some(kind::CORS)
        } else {
            None
        }
    }

    fn differing_header(&self, name: &str) -> Option<Disagreement> {
        let values = self.answers.each_ref().map(|answer| header(answer, name));
        // Each proxy has its own way with the headers of a refusal.
        let is_refusal = self.probe.forecast.has_login[0] || matches!(status(&self.answers[0]), Some(401 | 403));
        if values[0] == values[1] || (is_refusal && status(&self.answers[0]).is_none_or(|status| status >= 300)) {
            return None;
        }
        // One answers `*` where another repeats the origin.
        let is_any_origin = self.probe.method == "OPTIONS" && values.iter().all(Option::is_some);
        let named = self.name().filter(|kind| *kind != kind::CORS || is_any_origin);
        let in_words = |value: Option<String>| match value {
            Some(_) if name == "set-cookie" || is_header_for_one(name) => format!("{name}: {MASK}"),
            Some(value) => format!("{name}: {value}"),
            None => format!("no {name}"),
        };
        let (standing, aspect) = named.map_or((Standing::Differs, name), |kind| (Standing::Named, kind.name));
        Some(self.disagreement(standing, aspect, values.map(in_words)))
    }

    fn differing_certificate(&self) -> Option<Disagreement> {
        let certificate = |answer: &ProbeAnswer| match answer {
            ProbeAnswer::Http { names, is_trusted, .. } if self.probe.is_https => Some((
                names
                    .iter()
                    .map(|name| name.to_ascii_lowercase())
                    .collect::<BTreeSet<_>>(),
                *is_trusted,
            )),
            _ => None,
        };
        let (old, new) = (certificate(&self.answers[0])?, certificate(&self.answers[1])?);
        let host = self.probe.host.trim_end_matches('.');
        let covers = |names: &BTreeSet<String>| {
            names.contains(host) || wildcard_for(host).is_some_and(|wide| names.contains(&wide))
        };
        let loses_trust = old.1 && !new.1;
        // Two stand-in certificates are both refused by a client.
        if (old.0 == new.0 && !loses_trust) || !(covers(&old.0) || covers(&new.0)) {
            return None;
        }
        let is_foreseen = self.probe.forecast.has_other_certificate || !covers(&old.0);
        let is_named = is_foreseen && covers(&new.0) && !loses_trust;
        let in_words = |(names, is_trusted): (BTreeSet<String>, bool)| {
            let trust = if loses_trust && !is_trusted {
                ", which this machine does not trust"
            } else {
                ""
            };
            match names.is_empty() {
                true => "a certificate with no name".to_owned(),
                false => format!("a certificate for {}{trust}", listed_up_to(6, names.iter())),
            }
        };
        let standing = if is_named { Standing::Named } else { Standing::Differs };
        Some(self.disagreement(standing, kind::CERTIFICATE.name, [old, new].map(in_words)))
    }
}
