//! Every case again, with a null or a value of the wrong type at one field after another.
//!
//! By default each case gets a seeded sample. `LBFIX_SAMPLE=100000` takes every field, and `LBFIX_SEED` another sample.

mod damage;
mod judge;
mod library;
#[path = "../support/mod.rs"]
mod support;

use rayon::prelude::*;
use serde_json::{Value, json};

use damage::Damage;
use judge::Judge;
use library::{Finding, Run};
use support::case::Case;
use support::yaml;

const SAMPLE: u64 = 4;
const MOST_FOR_A_TREE_FILE: usize = 4;
/// Runs up to a size limit on purpose, which takes seconds each time.
const TOO_COSTLY: &str = "patch/copies-that-keep-doubling-are-stopped";

/// The cases that get as far as the overlays.
fn cases() -> Vec<Case> {
    Case::all()
        .into_iter()
        .filter(|case| case.exit() != 2 && case.name != TOO_COSTLY)
        .collect()
}

#[test]
fn a_damaged_field_is_reported_or_harmless() {
    let cases = cases();
    let verdicts: Vec<_> = cases.par_iter().flat_map_iter(verdicts).collect();
    support::note(&format!("{} damaged inputs from {} cases", verdicts.len(), cases.len()));
    assert!(verdicts.len() >= cases.len());
    support::assert_no_faults(&verdicts.into_iter().filter_map(Result::err).collect::<Vec<_>>());
}

fn verdicts(case: &Case) -> Vec<Result<(), String>> {
    let judge = Judge::new(case);
    let verdict = |damage: &Damage| {
        judge
            .verdict(damage)
            .map_err(|fault| format!("{}: {}: {fault}", case.name, damage.describe(&judge.input)))
    };
    sample(&judge.input).iter().map(verdict).collect()
}

#[test]
fn a_damaged_config_never_panics() {
    let mut faults = Vec::new();
    for mut case in cases() {
        let Some(Ok(config)) = case.file("config.yaml").map(yaml::try_documents) else {
            continue;
        };
        for damage in sample(&config) {
            case.files
                .insert("config.yaml".into(), yaml::print(&damage.apply(&config)));
            let panic = library::run(&case, case.input()).err();
            faults.extend(
                panic.map(|panic| format!("{}: config.yaml: {}: {panic}", case.name, damage.describe(&config))),
            );
        }
    }
    support::assert_no_faults(&faults);
}

/// Each takes a process, so a file gets a tenth of the sample, and even in the full sweep only a few.
#[test]
fn a_damaged_tree_never_panics() {
    let faults_of = |mut case: Case| {
        let mut faults = Vec::new();
        let args = [case.args(), vec!["--diff".into(), ".".into()]].concat();
        for (name, text) in case
            .files
            .clone()
            .into_iter()
            .filter(|(name, _)| !name.ends_with(".diff"))
        {
            let documents = yaml::documents(&text);
            for damage in sample(&documents)
                .into_iter()
                .take(sample_size().div_ceil(10).min(MOST_FOR_A_TREE_FILE))
            {
                case.files.insert(name.clone(), yaml::print(&damage.apply(&documents)));
                let run = case.run(&args, "");
                if !matches!(run.code, Some(0 | 1)) {
                    faults.push(format!(
                        "{}: {name}: {}: {}",
                        case.name,
                        damage.describe(&documents),
                        run.stderr
                    ));
                }
            }
            case.files.insert(name, text);
        }
        faults
    };
    support::assert_no_faults(&Case::trees().into_par_iter().flat_map(faults_of).collect::<Vec<_>>());
}

fn sample_size() -> usize {
    support::number_from_env("LBFIX_SAMPLE", SAMPLE) as usize
}

fn sample(documents: &[Value]) -> Vec<Damage> {
    let mut rng = fastrand::Rng::with_seed(support::number_from_env("LBFIX_SEED", 1));
    let mut all = Damage::all(documents);
    rng.shuffle(&mut all);
    all.truncate(sample_size());
    all
}

/// The judge is handed runs that lbfix never made: one whose output is wrong, with findings near the damage and on it.
#[test]
fn only_a_finding_on_the_damaged_object_and_field_excuses_a_wrong_result() {
    let map = |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata: {{key: x}}\n");
    let case = Case::parse("probe", &format!("-- input.yaml --\n{}---\n{}", map("a"), map("b")));
    let judge = Judge::new(&case);
    let finding = |document, name: &str, field: &str| Finding {
        code: "wrong-type".into(),
        message: String::new(),
        document: Some(document),
        name: name.into(),
        field: field.into(),
    };
    for value in [Value::Null, json!([1])] {
        let damage = Damage {
            document: 1,
            pointer: "/data/key".into(),
            value,
        };
        let verdict = |findings: &[Finding]| {
            let output = case.input().replace("name: a", "name: lost");
            judge.verdict_on(
                &damage,
                &Run {
                    is_refused: false,
                    output,
                    findings: findings.iter().cloned().collect(),
                },
            )
        };
        assert_eq!(judge.verdict(&damage), Ok(()));
        assert_eq!(verdict(&[finding(1, "b", "data.key")]), Ok(()));
        assert!(verdict(&[]).unwrap_err().contains("no finding on it"));
        for stray in [
            finding(0, "a", "data.key"),
            finding(1, "b", "metadata.name"),
            finding(1, "b", "data.ke"),
        ] {
            assert!(verdict(std::slice::from_ref(&stray)).is_err(), "{stray:?} excused it");
        }
    }
}
