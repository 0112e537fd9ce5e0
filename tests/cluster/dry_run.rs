//! Today's API server accepts what lbfix writes, under strict server-side dry run.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::sandbox::{self, CURRENT, Sandbox};
use crate::support::case::Case;
use crate::support::object::{self, items, kind, name, namespace, text};
use crate::support::{self, command, yaml};

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn the_output_of_every_passing_case_is_accepted() {
    let cases = Case::all();
    let outputs: Vec<_> = cases
        .par_iter()
        .filter_map(|case| Some((case.name.clone(), output(case)?)))
        .collect();
    let of_fields = [
        "warning[wrong-type]",
        "warning[unknown-field]",
        "warning[traffic-removed-setting]",
    ];
    let is_schema_warning = |label: &&str| of_fields.contains(label);
    let warned = cases
        .iter()
        .filter(|case| case.findings().iter().any(is_schema_warning));
    assert_accepted(&outputs, &warned.map(|case| &case.name).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn the_output_of_every_example_is_accepted() {
    let folders = support::entries(&support::repository().join("examples"))
        .into_iter()
        .filter(|path| path.is_dir());
    // The others print something else than manifests.
    let fixes = folders.filter(|folder| folder.join("output.yaml").exists());
    let outputs = fixes.map(|folder| (folder.display().to_string(), support::read(folder.join("output.yaml"))));
    assert_accepted(&outputs.collect::<Vec<_>>(), &[]);
}

/// The output of a case that passes, targets the default version and skips nothing.
///
/// `--only` would leave the other overlays' work undone, so it becomes `--enable`.
fn output(case: &Case) -> Option<String> {
    let settings = [case.value("args"), case.file("config.yaml"), Some(case.input())]
        .map(Option::unwrap_or_default)
        .concat();
    let opts_out = ["--kube-version", "kubeVersion:", "--skip", "skip:"]
        .iter()
        .any(|word| settings.contains(word));
    if case.exit() != 0 || opts_out {
        return None;
    }
    let args: Vec<_> = case
        .args()
        .iter()
        .map(|arg| arg.replace("--only", "--enable"))
        .collect();
    let run = case.run(&args, case.input());
    // Another overlay may rightly refuse an input that was written for one alone.
    assert!(
        run.is_ok() || (run.code == Some(1) && args != case.args()),
        "{}: {}",
        case.name,
        run.stderr
    );
    if !run.is_ok() {
        support::note(&format!("{}: left out, as it fails with every overlay on", case.name));
    }
    run.is_ok().then_some(run.stdout)
}

/// The server may fail to decode the `warned` outputs: lbfix has said that their input has such a field.
fn assert_accepted(outputs: &[(String, String)], warned: &[&String]) {
    let cluster = Sandbox::start(CURRENT);
    let objects: Vec<_> = outputs.iter().flat_map(|(_, output)| object::parse(output)).collect();
    cluster.add_namespaces(objects.iter().filter_map(namespace).collect::<BTreeSet<_>>());
    let served = cluster.kubectl("api-versions", "").output();
    let is_built_in = |object: &Value| {
        // By group, so that a removed version is offered, and refused.
        let version = text(&object["apiVersion"]);
        !version.is_empty()
            && served
                .lines()
                .chain(["extensions/v1beta1"])
                .any(|known| group(known) == group(version))
    };
    let is_offered = |object: &Value| is_built_in(object) && is_whole(object);
    let dry_run = |stream: &str| cluster.kubectl("create --dry-run=server --validate=strict -f -", stream);

    let misspelt = dry_run("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndta: {}\n");
    assert!(
        misspelt.stderr.contains("unknown field"),
        "the server is not strict: {}",
        misspelt.stderr
    );

    let fault = |(name, output): &(String, String)| {
        let offered: Vec<_> = object::parse(output).into_iter().filter(is_offered).collect();
        // Where it can, kubectl reads the very bytes that lbfix wrote.
        let stream = if offered == yaml::documents(output) {
            output.into()
        } else {
            sandbox::list(&offered)
        };
        let run = (!offered.is_empty()).then(|| dry_run(&stream))?;
        let is_foretold = |line: &str| warned.contains(&name) && line.contains("cannot be handled as");
        // The namespaces were made above. The server validates an object before it sees that the name is taken.
        let is_made_above = |line: &str| line.contains("(AlreadyExists)") && line.contains(": namespaces \"");
        let is_excused =
            !run.stderr.is_empty() && run.stderr.lines().all(|line| is_foretold(line) || is_made_above(line));
        (!run.is_ok() && !is_excused).then(|| format!("{name}:\n{}", run.stderr))
    };
    support::assert_no_faults(&outputs.par_iter().filter_map(fault).collect::<Vec<_>>());

    let built_in = objects.iter().filter(|object| is_built_in(object)).count();
    let offered = objects.iter().filter(|object| is_offered(object)).count();
    support::note(&format!(
        "{} outputs: {offered} of {built_in} built-in objects are whole, and accepted",
        outputs.len()
    ));
    assert!(
        offered * 10 > built_in * 9,
        "too many objects are left out as fragments"
    );
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Some cases give only the fields that they are about, or wait for envsubst or kustomize to fill one in.
/// No fix could make such a fragment valid.
fn is_whole(object: &Value) -> bool {
    let spec = &object["spec"];
    let containers = items(&spec["template"]["spec"]["containers"]);
    // Others pass through what only a host or SOPS would make fit for a server, or a name that none accepts.
    let has_host_index = object["metadata"]["annotations"]["internal.config.kubernetes.io/index"].is_number();
    let is_for_a_server = !has_host_index && object["sops"].is_null() && !name(object).starts_with('-');
    !name(object).is_empty()
        && is_for_a_server
        && match kind(object) {
            "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet" => {
                spec["template"]["metadata"]["labels"].is_object()
                    && !containers.is_empty()
                    && containers.iter().all(|container| container["image"].is_string())
            }
            "Service" => {
                let ports = items(&spec["ports"]);
                let lacks_type = spec["type"].is_null() && ports.iter().any(|port| !port["nodePort"].is_null());
                !lacks_type && (!ports.is_empty() || spec["externalName"].is_string())
            }
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => items(&object["webhooks"])
                .iter()
                .all(|webhook| webhook["clientConfig"].is_object()),
            "Ingress" => !spec.to_string().contains("${"),
            // The bindings that lbfix adds are never excused.
            "ClusterRoleBinding" if !name(object).contains("lbfix") => {
                let is_placed = |subject: &Value| kind(subject) != "ServiceAccount" || subject["namespace"].is_string();
                items(&object["subjects"]).iter().all(is_placed)
            }
            _ => true,
        }
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn a_namespace_target_reaches_exactly_the_kinds_that_the_server_puts_in_namespaces() {
    let cluster = Sandbox::start(CURRENT);
    let table = cluster.kubectl("api-resources --no-headers", "").output();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .map(|line| line.split_whitespace().rev().collect())
        .collect();
    let objects: Vec<Value> = rows
        .iter()
        .map(|row| json!({"apiVersion": row[2], "kind": row[0], "metadata": {"name": "a"}}))
        .collect();
    let arguments =
        "--only patch --skip unknown-field --set patch.target.namespace=default --set patch.mergePatch.reached=true";
    let output = command::run(command::lbfix().args(arguments.split(' ')), &yaml::print(&objects)).output();

    let reached: Vec<_> = object::parse(&output)
        .iter()
        .map(|one| (kind(one).to_owned(), one.get("reached").is_some()))
        .collect();
    let namespaced: Vec<_> = rows.iter().map(|row| (row[0].to_owned(), row[1] == "true")).collect();
    assert!(namespaced.contains(&("Node".to_owned(), false)), "{table}");
    assert_eq!(reached, namespaced);
}
