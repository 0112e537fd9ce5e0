//! A Rollout's Istio settings, validated as Argo Rollouts validates them, and the objects that they name.

use serde_json::Value;

use crate::engine::{Lookup, Stream};
use crate::k8s::kinds::{DESTINATION_RULE, VIRTUAL_SERVICE};
use crate::k8s::validity;
use crate::model::{Fields, Finding, Kind, Object, Path, Severity, code};

/// Istio's weights are out of this, whatever other routers allow.
pub const ALL_TRAFFIC: i64 = 100;
const CANARY: &str = "spec.strategy.canary";
pub const ISTIO: &str = "spec.strategy.canary.trafficRouting.istio";

/// The names of the two sides, as Services or as subsets. A name that is not given is empty.
#[derive(Clone, Copy)]
pub struct Sides<'r> {
    pub stable: &'r str,
    pub canary: &'r str,
}

pub struct Routing<'r> {
    pub rollout: &'r Object,
    pub services: Sides<'r>,
    /// Present when the split is by subset.
    pub subsets: Option<Sides<'r>>,
    pub additional_subsets: Vec<&'r str>,
    pub managed_routes: Vec<&'r str>,
    /// Each VirtualService's name and routes, with its place in the Rollout.
    selections: Vec<(Path, &'r Value)>,
}

impl<'r> Routing<'r> {
    pub fn read(rollout: &'r Object) -> Result<Self, Finding> {
        validity::check_spec(rollout)?;
        let canary = Path::from(CANARY).get(rollout.value());
        let istio = &canary["trafficRouting"]["istio"];
        if istio.is_null() {
            let message = format!("it has no {ISTIO}, so Istio does not split its traffic");
            return Err(rollout
                .finding(code::CANARY_INVALID, ISTIO, message)
                .help("add it, or name another Rollout"));
        }
        check_weights(rollout, canary)?;
        let rule = &istio["destinationRule"];
        let is_by_subset = rule.is_object();
        let services = services(rollout, canary, !is_by_subset)?;
        let mut subsets = None;
        if is_by_subset {
            let at = Path::from(ISTIO).at("destinationRule");
            subsets = Some(sides(rollout, &at, ["stableSubsetName", "canarySubsetName"], true)?);
        }
        let managed = canary["trafficRouting"]["managedRoutes"]
            .items()
            .iter()
            .map(|route| route["name"].text());
        Ok(Self {
            rollout,
            services,
            subsets,
            additional_subsets: rule["additionalSubsetNames"]
                .texts()
                .filter(|name| !name.is_empty())
                .collect(),
            managed_routes: managed.filter(|name| !name.is_empty()).collect(),
            selections: selections(rollout, istio)?,
        })
    }

    pub fn virtual_services(&self, stream: &Stream) -> Result<Vec<(Object, &'r Value)>, Finding> {
        let mut services = Vec::new();
        for (at, selection) in &self.selections {
            let (name, namespace) = self.name_and_namespace(stream, at, selection["name"].text())?;
            let service = self.follow(stream, at.at("name"), VIRTUAL_SERVICE, namespace, name)?;
            validity::check_spec(&service)?;
            services.push((service, *selection));
        }
        Ok(services)
    }

    /// Up to v1.9 Argo Rollouts takes the first two labels, and from v1.10 the last one as the namespace and the rest
    /// as the name. Where that makes a difference, the input has to show which is meant.
    fn name_and_namespace(&self, stream: &Stream, at: &Path, given: &'r str) -> Result<(&'r str, &'r str), Finding> {
        let Some((name, rest)) = given.split_once('.') else {
            return Ok((given, self.rollout.namespace()));
        };
        let older = (name, rest.split('.').next().unwrap_or_default());
        let newer = given
            .strip_suffix(".cluster.local")
            .unwrap_or(given)
            .rsplit_once('.')
            .unwrap_or(older);
        let exists = |(name, namespace)| {
            !matches!(
                stream.find(self.rollout, VIRTUAL_SERVICE, namespace, name),
                Lookup::Missing
            )
        };
        match (exists(older), exists(newer)) {
            (true, true) if older != newer => {
                let message = format!(
                    "{given} is the VirtualService {}/{} up to Argo Rollouts 1.9 and {}/{} after it, so no traffic is moved",
                    older.1, older.0, newer.1, newer.0
                );
                let finding = self.rollout.finding(code::AMBIGUOUS_REFERENCE, at.at("name"), message);
                Err(finding
                    .help("write `name.namespace`, or leave the other one out of the input")
                    .with_severity(Severity::Error))
            }
            (false, true) => Ok(newer),
            _ => Ok(older),
        }
    }

    pub fn destination_rule(&self, stream: &Stream) -> Result<Option<Object>, Finding> {
        if self.subsets.is_none() {
            return Ok(None);
        }
        let field = Path::from(ISTIO).at("destinationRule.name");
        let name = field.get(self.rollout.value()).text();
        let rule = self.follow(stream, field, DESTINATION_RULE, self.rollout.namespace(), name)?;
        validity::check_spec(&rule)?;
        Ok(Some(rule))
    }

    fn follow(&self, stream: &Stream, field: Path, kind: Kind, namespace: &str, name: &str) -> Result<Object, Finding> {
        let rollout = self.rollout;
        let what = format!("{} {namespace}/{name}", kind.name);
        if name.is_empty() {
            return Err(missing(rollout, field));
        }
        match stream.find(rollout, kind, namespace, name) {
            Lookup::Found(object) => Ok(object),
            Lookup::Ambiguous => {
                let message = format!("the input has {what} twice, so no traffic is moved");
                let finding = rollout
                    .finding(code::AMBIGUOUS_REFERENCE, field, message)
                    .with_severity(Severity::Error);
                Err(finding.help("remove one, or pass lbfix one environment at a time"))
            }
            Lookup::Missing => {
                let help = match kind {
                    DESTINATION_RULE => "add it to the input; it must be in the Rollout's namespace",
                    _ => "add it to the input; for one in another namespace write `name.namespace`",
                };
                let message = format!("{what} is not in the input, so no traffic is moved");
                Err(rollout.finding(code::CANARY_INVALID, field, message).help(help))
            }
        }
    }
}

fn invalid(rollout: &Object, field: Path, problem: &str) -> Finding {
    let message = format!("{field} {problem}, so Argo Rollouts refuses the Rollout");
    rollout.finding(code::CANARY_INVALID, field, message)
}

fn missing(rollout: &Object, field: Path) -> Finding {
    invalid(rollout, field, "is missing").help("add it")
}

fn check_weights(rollout: &Object, canary: &Value) -> Result<(), Finding> {
    let routing = &canary["trafficRouting"];
    let has_other_router = !routing["nginx"].is_null() || routing["plugins"].fields().next().is_some();
    if !routing["maxTrafficWeight"].is_null() && !has_other_router {
        let field = Path::from(CANARY).at("trafficRouting.maxTrafficWeight");
        return Err(
            invalid(rollout, field, "is only for nginx and plugins").help("remove it; Istio's weights are out of 100")
        );
    }
    let most = routing["maxTrafficWeight"].as_i64().unwrap_or(ALL_TRAFFIC);
    for (at, step) in canary["steps"].items_at(Path::from(CANARY).at("steps")) {
        if step["setWeight"]
            .as_i64()
            .is_some_and(|weight| !(0..=most).contains(&weight))
        {
            return Err(invalid(rollout, at.at("setWeight"), "is out of range").help(format!("give 0 to {most}")));
        }
    }
    Ok(())
}

fn services<'r>(rollout: &'r Object, canary: &Value, are_required: bool) -> Result<Sides<'r>, Finding> {
    let keys = ["stableService", "canaryService"];
    if canary["pingPong"].is_null() || keys.iter().any(|key| !canary[key].text().is_empty()) {
        return sides(rollout, &CANARY.into(), keys, are_required);
    }
    let is_ping_stable = rollout["status"]["canary"]["stablePingPong"] == "ping";
    let keys = if is_ping_stable {
        ["pingService", "pongService"]
    } else {
        ["pongService", "pingService"]
    };
    sides(rollout, &Path::from(CANARY).at("pingPong"), keys, true)
}

/// `keys` are the stable side's, then the canary's.
fn sides<'r>(
    rollout: &'r Object,
    at: &Path,
    keys: [&'static str; 2],
    are_required: bool,
) -> Result<Sides<'r>, Finding> {
    let name = |key| at.at(key).get(rollout.value()).text();
    if let Some(key) = keys.into_iter().find(|key| are_required && name(key).is_empty()) {
        return Err(missing(rollout, at.at(key)));
    }
    let [stable, canary] = keys.map(name);
    if stable == canary && !stable.is_empty() {
        let problem = format!("is the same as {}", keys[0]);
        return Err(invalid(rollout, at.at(keys[1]), &problem).help("give each side a name of its own"));
    }
    Ok(Sides { stable, canary })
}

fn selections<'r>(rollout: &Object, istio: &'r Value) -> Result<Vec<(Path, &'r Value)>, Finding> {
    let at = Path::from(ISTIO);
    let one = &istio["virtualService"];
    let many = &istio["virtualServices"];
    match (one.is_null(), many.items().is_empty()) {
        (false, true) => Ok(vec![(at.at("virtualService"), one)]),
        (true, false) => Ok(many.items_at(at.at("virtualServices")).collect()),
        (true, true) => {
            Err(invalid(rollout, at, "has neither virtualService nor virtualServices").help("add one of them"))
        }
        (false, false) => {
            Err(invalid(rollout, at, "has both virtualService and virtualServices").help("keep one of them"))
        }
    }
}
