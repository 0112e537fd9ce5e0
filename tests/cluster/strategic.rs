//! `strategicMerge` gives what `kubectl patch --local` gives, order included. `LBFIX_SEED` picks other patches.

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::sandbox::client;
use crate::support::object::{self, items};
use crate::support::{self, command, yaml};

const COUNT: u64 = 300;
/// The lists of the generated objects that merge by a key.
const KEYS: [(&str, &[&str]); 7] = [
    ("containers", &["name"]),
    ("env", &["name"]),
    ("hostAliases", &["ip"]),
    ("ports", &["containerPort", "port"]),
    ("secrets", &["name"]),
    ("volumeMounts", &["mountPath"]),
    ("volumes", &["name"]),
];

#[test]
#[ignore = "needs kubectl: scripts/test-real"]
fn seeded_patches_give_what_kubectl_gives() {
    let first = support::number_from_env("LBFIX_SEED", 1) * COUNT;
    let fault = |seed| {
        let rng = &mut Rng::with_seed(seed);
        let make = [deployment, deployment, deployment, service, budget, account][rng.usize(..6)];
        let old = make(rng);
        let mut patch = make(rng);
        add_orders(&mut patch, &old, "", rng);

        let input = yaml::print(std::slice::from_ref(&old));
        let once = by_lbfix(&input, &patch);
        let (expected, got) = (by_kubectl(&input, &patch), object::parse(&once));
        if expected != got {
            return Some(format!(
                "seed {seed}: {old}\npatch {patch}\n{}",
                object::diff(&expected, &got)
            ));
        }
        (by_lbfix(&once, &patch) != once).then(|| format!("seed {seed}: a second run changes the output"))
    };
    support::assert_no_faults(
        &(first..first + COUNT)
            .into_par_iter()
            .filter_map(fault)
            .collect::<Vec<_>>(),
    );
}

fn by_lbfix(input: &str, patch: &Value) -> String {
    let args = [
        "--only",
        "patch",
        "--set",
        "patch.target={}",
        "--set",
        &format!("patch.strategicMerge={patch}"),
    ];
    command::run(command::lbfix().args(args), input).output()
}

fn by_kubectl(input: &str, patch: &Value) -> Vec<Value> {
    let mut kubectl = client("kubectl");
    kubectl.env("KUBECONFIG", "/dev/null").env("KUBERC", "off");
    kubectl.args(["patch", "--local", "-f", "-", "-o", "json", "-p", &patch.to_string()]);
    object::parse(&command::run(&mut kubectl, input).output())
}

/// Turns another object of the kind into a patch. Orders go only where the old object has something to obey them:
/// elsewhere kubectl copies them into its result.
fn add_orders(patch: &mut Value, old: &Value, field: &str, rng: &mut Rng) {
    let is_optional = [
        "args",
        "env",
        "finalizers",
        "labels",
        "limits",
        "nodeSelector",
        "tolerations",
    ]
    .contains(&field);
    let keys = KEYS.iter().find(|(list, _)| *list == field).map(|(_, keys)| *keys);
    match (patch, keys) {
        _ if old.is_null() => {}
        (patch, _) if is_optional && rng.u8(..8) == 0 => *patch = Value::Null,
        (Value::Object(fields), _) if is_optional && rng.u8(..4) == 0 => {
            fields.insert("$patch".to_owned(), json!("replace"));
        }
        (Value::Object(fields), _) => fields
            .iter_mut()
            .for_each(|(key, inner)| add_orders(inner, &old[key], key, rng)),
        (Value::Array(list), Some(_)) if rng.u8(..6) == 0 => {
            list.insert(rng.usize(..=list.len()), json!({"$patch": "replace"}));
        }
        (Value::Array(list), Some(keys)) => {
            // The first is kept, so that the list is never left empty.
            for (index, item) in list.iter_mut().enumerate() {
                let key = *keys.iter().find(|key| item.get(key).is_some()).unwrap();
                if index > 0 && rng.u8(..3) == 0 {
                    *item = json!({key: item[key], "$patch": "delete"});
                } else if let Some(twin) = items(old).iter().find(|other| other[key] == item[key]) {
                    add_orders(item, twin, "", rng);
                }
            }
        }
        _ => {}
    }
}

/// One to four items with distinct numbers, in any order.
fn list(rng: &mut Rng, item: impl Fn(u8, &mut Rng) -> Value) -> Value {
    let mut numbers = [1, 2, 3, 4, 5];
    rng.shuffle(&mut numbers);
    numbers[..rng.usize(1..=4)]
        .iter()
        .map(|&number| item(number, rng))
        .collect()
}

fn map(rng: &mut Rng) -> Value {
    (0..rng.u8(1..4))
        .map(|_| (format!("k{}", rng.u8(..5)), word(rng)))
        .collect()
}

fn word(rng: &mut Rng) -> Value {
    json!(format!("w{}", rng.u8(..3)))
}

/// The first map with some of the fields of the second.
fn with_some(mut always: Value, sometimes: Value, rng: &mut Rng) -> Value {
    for (key, value) in sometimes.as_object().unwrap().iter().filter(|_| rng.u8(..3) > 0) {
        always[key] = value.clone();
    }
    always
}

fn metadata(rng: &mut Rng) -> Value {
    let finalizers = list(rng, |number, _| json!(format!("example.com/f{number}")));
    with_some(
        json!({"name": "a"}),
        json!({"labels": map(rng), "finalizers": finalizers}),
        rng,
    )
}

fn container(number: u8, rng: &mut Rng) -> Value {
    let optional = json!({
        "args": list(rng, |number, _| json!(format!("--a{number}"))),
        "env": list(rng, |number, rng| json!({"name": format!("E{number}"), "value": word(rng)})),
        "ports": list(rng, |number, rng| with_some(json!({"containerPort": number}), json!({"name": word(rng)}), rng)),
        "volumeMounts": list(rng, |number, rng| json!({"mountPath": format!("/m{number}"), "name": word(rng)})),
        "resources": {"limits": map(rng)},
    });
    with_some(json!({"name": format!("c{number}"), "image": word(rng)}), optional, rng)
}

fn deployment(rng: &mut Rng) -> Value {
    let optional = json!({
        "nodeSelector": map(rng),
        "tolerations": list(rng, |number, rng| json!({"key": format!("t{number}"), "value": word(rng)})),
        "volumes": list(rng, |number, rng| json!({"name": format!("v{number}"), "secret": {"secretName": word(rng)}})),
        "hostAliases": list(rng, |number, rng| json!({"ip": format!("192.0.2.{number}"), "hostnames": [word(rng)]})),
    });
    let pod = with_some(json!({"containers": list(rng, container)}), optional, rng);
    let spec = json!({"selector": {"matchLabels": map(rng)}, "template": {"spec": pod}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata(rng), "spec": spec})
}

fn service(rng: &mut Rng) -> Value {
    let ports = list(rng, |number, rng| {
        with_some(json!({"port": number}), json!({"targetPort": word(rng)}), rng)
    });
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata(rng), "spec": {"ports": ports}})
}

/// Its selector is a map that a patch replaces.
fn budget(rng: &mut Rng) -> Value {
    let spec = json!({"selector": {"matchLabels": map(rng)}});
    json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata(rng), "spec": spec})
}

/// Its `imagePullSecrets` have no merge key, though a pod's have.
fn account(rng: &mut Rng) -> Value {
    let mut account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata(rng)});
    for field in ["secrets", "imagePullSecrets"] {
        account[field] = list(rng, |number, _| json!({"name": format!("s{number}")}));
    }
    account
}
