//! What must hold when one field of a case's input is damaged.

use serde_json::{Value, json};

use crate::damage::Damage;
use crate::library::{self, Finding, Run};
use crate::support::case::Case;
use crate::support::{self, object, yaml};

pub struct Judge<'a> {
    case: &'a Case,
    pub input: Vec<Value>,
    /// The run on the undamaged input.
    sound: Run,
}

impl<'a> Judge<'a> {
    pub fn new(case: &'a Case) -> Self {
        let input = yaml::documents(case.input());
        let sound = library::run(case, &yaml::print(&input)).unwrap_or_else(|panic| panic!("{}: {panic}", case.name));
        assert!(!sound.is_refused, "{}: {:?}", case.name, sound.findings);
        Self { case, input, sound }
    }

    pub fn verdict(&self, damage: &Damage) -> Result<(), String> {
        let run = library::run(self.case, &yaml::print(&damage.apply(&self.input)))?;
        self.verdict_on(damage, &run)
    }

    pub fn verdict_on(&self, damage: &Damage, run: &Run) -> Result<(), String> {
        if run.is_refused {
            return if run.findings.is_empty() {
                Err("refused, with no reason given".into())
            } else {
                Ok(())
            };
        }
        yaml::try_documents(&run.output).map_err(|error| format!("the output is not YAML: {error}"))?;
        self.second_run_changes_nothing(run)?;
        if self.reports(damage, run, &self.sound) || self.has_no_set_type(damage, run) {
            return Ok(());
        }
        match damage.omit(&self.input).filter(|_| damage.value.is_null()) {
            Some(without) => self.null_counts_as_absent(damage, &without, run),
            None => self.nothing_depended_on(damage, run),
        }
    }

    /// Whether `run` has a finding about the damaged field that `other` lacks.
    fn reports(&self, damage: &Damage, run: &Run, other: &Run) -> bool {
        let damaged = damage.apply(&self.input);
        run.findings
            .difference(&other.findings)
            .any(|finding| damage.is_named_by(finding, &damaged) || self.is_about_a_reference_to(damage, finding))
    }

    /// An Istio overlay, a gateway or a target that depends on the damaged field is reported where it is written.
    fn is_about_a_reference_to(&self, damage: &Damage, finding: &Finding) -> bool {
        let (object, _) = damage.place(&self.input);
        let mentions = |word: &str| finding.message.contains(word);
        match finding.code.as_str() {
            "istio-overlay-failed" | "istio-overlay-unmatched" => mentions(object::kind(object)),
            "target-unmatched" => mentions(object::kind(object)) || damage.pointer.starts_with("/functionConfig/"),
            "daemonset-autoscaler" => mentions("`tag`") && damage.pointer == "/spec/tag",
            // Any text is a port's name. The forwarded port that it no longer leads to is reported.
            "route-policy-differs" => mentions("balancer has that port") && damage.pointer.ends_with("/targetPort"),
            _ => false,
        }
    }

    /// Whether the damaged value is as good as the one it replaced.
    fn has_no_set_type(&self, damage: &Damage, run: &Run) -> bool {
        let steps: Vec<_> = damage.pointer.split('/').skip(1).collect();
        // A user's patch follows its own language's rules, in which no type is wrong and a null is a value.
        let is_patched = ["patch/", "ytt/"]
            .iter()
            .any(|folder| self.case.name.starts_with(folder));
        let is_patch_value = steps.windows(3).any(|steps| matches!(steps, ["patches", _, "value"]));
        // A list item that is no object passes through, as such a document does.
        let is_whole_item = matches!(steps[..], ["items", _]);
        let is_quantity = damage.pointer.ends_with("Value") && damage.value.is_number();
        let is_enum_value = damage.parent_key() == "enum";
        let is_hosts_own = damage.pointer.ends_with("config.kubernetes.io~1index");
        // Istio makes a map of a null that a path leads through.
        let is_filled = damage.value.is_null()
            && damage.pointer.ends_with("/containers/0")
            && self.case.input().contains("containers.[0].");
        let mut gone = self.sound.findings.difference(&run.findings);
        let mends_the_case =
            gone.any(|finding| finding.code == "wrong-type" && damage.is_named_by(finding, &self.input));
        let is_free = is_quantity || is_enum_value || is_hosts_own || is_filled;
        is_patched || is_patch_value || is_whole_item || is_free || mends_the_case
    }

    fn second_run_changes_nothing(&self, run: &Run) -> Result<(), String> {
        // A user's own patch repeats as its language says, but lbfix must have said so.
        if self.case.is_once()
            || run
                .findings
                .iter()
                .any(|finding| finding.code == "istio-overlay-repeats")
        {
            return Ok(());
        }
        let again = library::run(self.case, &run.output)?;
        // A ResourceList's results differ between runs.
        let is_same = match self
            .input
            .iter()
            .any(|document| object::kind(document) == "ResourceList")
        {
            true => object::parse(&again.output) == object::parse(&run.output),
            false => again.output == run.output,
        };
        let diff = || {
            format!(
                "a second run changes the output:\n{}",
                support::diff(&run.output, &again.output)
            )
        };
        is_same.then_some(()).ok_or_else(diff)
    }

    /// Kubernetes reads a null as an absent field, or under a key of the user's choosing as an empty value.
    fn null_counts_as_absent(&self, damage: &Damage, without: &[Value], run: &Run) -> Result<(), String> {
        let absent = library::run(self.case, &yaml::print(without))?;
        let (expected, got) = (meaning(&absent), meaning(run));
        // The case's own finding may be about this very field, and still stand.
        if expected == got || self.reports(damage, run, &absent) {
            return Ok(());
        }
        let empty = match damage.parent_key() {
            "labels" | "matchLabels" | "selector" | "annotations" => Some(json!("")),
            "properties" => Some(json!({})),
            _ => None,
        };
        let emptied = empty.map(|value| Damage {
            value,
            pointer: damage.pointer.clone(),
            ..*damage
        });
        if let Some(emptied) = emptied
            && meaning(&library::run(self.case, &yaml::print(&emptied.apply(&self.input)))?) == got
        {
            return Ok(());
        }
        Err(format!(
            "no finding on it, yet not as if the field were absent:\n{}",
            object::diff(&expected, &got)
        ))
    }

    /// With no finding, the result must be the sound one: the wrong value was replaced, or passed through in place.
    fn nothing_depended_on(&self, damage: &Damage, run: &Run) -> Result<(), String> {
        let (expected, got) = (yaml::documents(&self.sound.output), yaml::documents(&run.output));
        let is_harmless = |(expected, got): (&Value, &Value)| {
            let mut passed_through = expected.clone();
            if let Some(field) = passed_through.pointer_mut(&damage.pointer) {
                field.clone_from(&damage.value);
            }
            got == expected || *got == passed_through
        };
        let is_same = expected.len() == got.len() && expected.iter().zip(&got).all(is_harmless);
        is_same.then_some(()).ok_or_else(|| {
            format!(
                "no finding on it, yet the result differs:\n{}",
                object::diff(&expected, &got)
            )
        })
    }
}

/// The output's objects, without the fields that say nothing.
fn meaning(run: &Run) -> Vec<Value> {
    fn trim(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|key, field| {
                trim(field);
                !(field.is_null()
                    || field == ""
                    || (matches!(key.as_str(), "updateStrategy" | "metric") && *field == json!({})))
            }),
            Value::Array(items) => items.iter_mut().for_each(trim),
            _ => {}
        }
    }
    let mut objects = object::parse(&run.output);
    objects.iter_mut().for_each(trim);
    objects
}
