//! `--write --render` on Helm charts, judged by what Helm 3 and 4 render before and after.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use crate::harness::samples::{NEW_INGRESS, OLD_INGRESS, REMOVED_API};
use crate::support::case::Case;
use crate::support::report::preview_faults;
use crate::support::{self, command};
use crate::verdict::Verdict;
use crate::{tools, with_tools};

/// The sets of programs that hold Helm 3 and Helm 4.
pub const HELMS: [&str; 2] = ["helm3", "clients"];
pub const METADATA: (&str, &str) = ("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");

fn render(set: &str, chart: &Path, values: Option<&str>) -> Option<String> {
    let mut helm = Command::new(tools().join(set).join("bin/helm"));
    helm.args(["template", "judged", ".", "-n", "elsewhere", "--kube-version", "1.34.0"]);
    helm.args(["-a", "networking.k8s.io/v1/Ingress,policy/v1/PodDisruptionBudget"]);
    helm.args(values.into_iter().flat_map(|file| ["-f", file]))
        .current_dir(chart);
    Some(command::run(&mut helm, ""))
        .filter(command::Run::is_ok)
        .map(|run| run.stdout)
}

/// Without the lines whose key has a random value, as two renders of one chart show.
fn steady(text: &str, (one, other): (&str, &str)) -> String {
    let key = |line: &'_ str| line.split(':').next().unwrap().to_owned();
    let random: BTreeSet<String> = one
        .lines()
        .zip(other.lines())
        .filter(|(a, b)| a != b)
        .map(|(a, _)| key(a))
        .collect();
    text.split_inclusive('\n')
        .filter(|line| !random.contains(&key(line)))
        .collect()
}

/// Without its pins, lbfix may fix more than the case states.
fn faults(case: &Case, set: &str, is_pinned: bool) -> Vec<String> {
    let folder = case.unpack();
    let ci = case
        .files
        .keys()
        .map(String::as_str)
        .filter(|name| name.starts_with("ci/"));
    let seen: Vec<Option<&str>> = case
        .values("values")
        .chain(ci)
        .chain(case.values("fixed"))
        .map(Some)
        .chain([None])
        .collect();
    let all = || seen.iter().copied().chain(case.values("unseen").map(Some));
    let renders = || {
        all()
            .map(|values| render(set, folder.path(), values))
            .collect::<Vec<_>>()
    };
    let (before, again) = (renders(), renders());
    let run = |flags: &[&str]| {
        let mut lbfix = command::lbfix();
        lbfix.args(case.chart_args(is_pinned)).args(flags).current_dir(&folder);
        command::run(lbfix.env("PATH", tools().join(set).join("bin")), "")
    };

    let mut faults = preview_faults(case, run(&["--diff", "--verbose"]));
    faults.retain(|_| is_pinned);
    run(&["--write"]).output();
    let second = run(&["--diff"]).output();
    faults.extend((!second.is_empty()).then(|| format!("a second run changes more:\n{second}")));

    let mut args = case.args();
    args.iter_mut()
        .filter(|arg| case.file(arg).is_some())
        .for_each(|arg| *arg = folder.path().join(&arg).display().to_string());
    args.extend(["-n", "elsewhere"].map(String::from));
    let mut judged = 0;
    for (((values, before), again), after) in all().zip(before).zip(again).zip(renders()) {
        let (Some(before), Some(again)) = (before, again) else {
            continue;
        };
        let steady = |text: &str| steady(text, (&before, &again));
        let unselected = case
            .values("unselected")
            .flat_map(str::split_whitespace)
            .map(str::to_owned)
            .collect();
        let mut verdict = Verdict {
            unselected,
            ..Verdict::default()
        };
        verdict.add(
            values.unwrap_or("the defaults"),
            &steady(&before),
            after.as_deref().map(steady).as_deref(),
            &args,
        );
        let may_leave = |kind: &String| {
            case.values("may-leave")
                .flat_map(str::split_whitespace)
                .any(|own| own == kind)
        };
        let left = verdict
            .left
            .iter()
            .filter(|kind| seen.contains(&values) && !may_leave(kind));
        faults.extend(left.map(|kind| format!("{kind} was left with {values:?}")));
        faults.extend(verdict.faults);
        judged += 1;
    }
    faults.extend((judged == 0).then(|| "nothing renders".to_owned()));
    faults
        .into_iter()
        .map(|fault| format!("{} with {set}: {fault}", case.name))
        .collect()
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn every_chart_keeps_the_promise() {
    let cases = Case::charts();
    let runs: Vec<(&Case, &str)> = cases.iter().flat_map(|case| HELMS.map(|set| (case, set))).collect();
    let both = |(case, set): (&Case, &str)| {
        let unpinned = case.values("pinned").next().map(|_| faults(case, set, false));
        [faults(case, set, true), unpinned.unwrap_or_default()].concat()
    };
    support::assert_no_faults(&runs.into_par_iter().flat_map(both).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_template_keeps_the_way_it_was_saved() {
    let forms: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| format!("# Größe: 商店\n{text}"),
    ];
    let templated = |text: &str| text.replace("ame: web", "ame: {{ .Release.Name }}");
    for (set, form) in HELMS.into_iter().flat_map(|set| forms.map(|form| (set, form))) {
        let sandbox = with_tools(
            set,
            &[METADATA, ("chart/templates/a b.yaml", &form(&templated(OLD_INGRESS)))],
        );
        sandbox.run("lbfix --write --render --fail-on warning chart").exits(0);
        assert_eq!(sandbox.read("chart/templates/a b.yaml"), form(&templated(NEW_INGRESS)));
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_chart_that_does_not_render_stops_the_run_with_helms_words() {
    for set in HELMS {
        let broken = ("chart/templates/b.yaml", "{{ required \"give a host\" .Values.host }}");
        let sandbox = with_tools(set, &[METADATA, ("chart/templates/a.yaml", OLD_INGRESS), broken]);
        sandbox
            .run("lbfix --write --render chart")
            .fails(2)
            .says("error[helm-failed]")
            .says("give a host");
        sandbox.write("chart/templates/b.yaml", "{{ if }");
        sandbox
            .run("lbfix --write --render chart")
            .fails(2)
            .says("templates/b.yaml:1");
        sandbox.write(
            "chart/Chart.yaml",
            format!("{}dependencies: [{{name: db, version: 1.0.0}}]\n", METADATA.1),
        );
        sandbox
            .run("lbfix --write --render chart")
            .fails(2)
            .says("helm dependency build");
        assert_eq!(sandbox.read("chart/templates/a.yaml"), OLD_INGRESS);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_trace_points_at_the_templates_and_follows_the_given_values() {
    let ingress = "{{- if .Values.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  rules:
  - host: {{ .Values.host }}
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
{{- end }}
";
    let service =
        "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports:\n  - port: {{ .Values.port }}\n";
    let files = [
        METADATA,
        ("chart/values.yaml", "host: ''\nport: 80\n"),
        ("chart/templates/ingress.yaml", ingress),
        ("chart/templates/service.yaml", service),
        ("good.yaml", "host: shop.example.com\n"),
        ("bad.yaml", "host: shop.example.com\nport: 8080\n"),
    ];
    for set in HELMS {
        let sandbox = with_tools(set, &files);
        let trace = |flags: &str| sandbox.run(&format!("lbfix --trace http://shop.example.com/ {flags} chart >&2"));
        trace("").exits(0).says("leaves").says("--render");
        trace("--render").exits(1).says("no Ingress and no route");
        trace("--render --values good.yaml")
            .exits(0)
            .says("templates/ingress.yaml:10")
            .says("templates/service.yaml:6");
        trace("--render --values bad.yaml")
            .exits(1)
            .says("traffic-backend-port")
            .says("built by: bad.yaml");
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_subchart_that_cannot_be_edited_is_reported() {
    for set in HELMS {
        let subchart = [
            ("db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
            ("db/templates/a.yaml", OLD_INGRESS),
        ];
        let sandbox = with_tools(set, &[METADATA, subchart[0], subchart[1]]);
        let run = sandbox.run("helm package db -d chart/charts >/dev/null; lbfix --write --render chart");
        run.exits(0)
            .says("a subchart that is an archive")
            .says("chart/charts/db-1.0.0.tgz");
        let run = sandbox.run("rm chart/charts/*; ln -s ../../db chart/charts; lbfix --write --render chart");
        run.exits(0).says("is reached through a link");
        let run = sandbox.run("rm chart/charts/*; cp -R db chart/charts; lbfix --write --render --exclude db chart");
        run.exits(0).says("nothing to change").never_says("warning");
        assert_eq!(
            [
                sandbox.read("db/templates/a.yaml"),
                sandbox.read("chart/charts/db/templates/a.yaml")
            ],
            [OLD_INGRESS; 2]
        );
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn the_flags_reach_helm_and_every_format_points_at_the_template() {
    let condition = "and .Values.on (eq .Release.Namespace \"edge\") (eq .Capabilities.KubeVersion.Minor \"30\")";
    let template = format!(
        "{{{{- if {condition} }}}}\n{}{{{{- end }}}}\n",
        OLD_INGRESS.replace("80", "{{ 8 }}0")
    );
    let line = 1 + template.lines().position(|line| line.contains("servicePort")).unwrap();
    for set in HELMS {
        let sandbox = with_tools(set, &[METADATA, ("chart/templates/a.yaml", &template)]);
        let check = "lbfix --check --render chart -n edge --kube-version 1.30 --helm-arg --set --helm-arg on=true";
        sandbox
            .run(check)
            .fails(1)
            .says(&format!("--> chart/templates/a.yaml:{line}:"))
            .says("Proven with the default values");
        sandbox
            .run(&format!("{check} --report-format markdown"))
            .fails(1)
            .says(&format!("chart/templates/a.yaml:{line}:"));
        let report = sandbox.run(&format!("{check} --report-format json")).fails(1).report();
        assert_eq!(report["findings"][0]["location"]["line"], line);
        assert_eq!(
            report["summary"]["charts"],
            serde_json::json!([{"chart": "chart", "defaults": true, "values": [], "madeUp": []}])
        );
        let report = sandbox.run(&format!("{check} --report-format sarif")).fails(1).report();
        let place = &report["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
        assert_eq!(
            (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
            (&"chart/templates/a.yaml".into(), &line.into())
        );
        assert_eq!(sandbox.read("chart/templates/a.yaml"), template);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn helms_errors_show_no_value() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: {{ .Values.password }}\n";
    for (set, template) in HELMS
        .into_iter()
        .flat_map(|set| [secret, "{{ fail .Values.password }}"].map(|text| (set, text)))
    {
        let files = [
            METADATA,
            ("chart/values.yaml", "password: '*hunter2'\n"),
            ("chart/templates/a.yaml", template),
        ];
        for format in ["text", "json", "markdown", "sarif"] {
            let run = with_tools(set, &files).run(&format!("lbfix --check --render --report-format {format} chart"));
            run.fails(2).says("templates/a.yaml").never_says("hunter2");
        }
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_schema_is_not_read_in_a_folder_or_an_archive() {
    // Helm fails on this schema if it sees it, as it would fetch what another refers to.
    let schema = r#"{"required": ["absent"]}"#;
    for set in HELMS {
        let files = [
            METADATA,
            ("chart/values.schema.json", schema),
            ("chart/templates/a.yaml", OLD_INGRESS),
        ];
        let sandbox = with_tools(set, &files);
        let pack =
            "cp -R chart shop; mkdir chart/charts; tar czf chart/charts/shop-1.0.0.tgz shop; ! helm template chart";
        sandbox.run(pack).exits(0);
        sandbox
            .run("lbfix --write --render chart")
            .exits(0)
            .says("a subchart that is an archive");
        assert_eq!(sandbox.read("chart/templates/a.yaml"), NEW_INGRESS);
    }
}

#[test]
#[ignore = "needs Helm 3 and 4"]
fn a_check_fails_while_a_fix_is_left_but_not_for_a_dead_kind_that_is_off() {
    for (object, status) in [(OLD_INGRESS, 1), (REMOVED_API, 0)] {
        let template = format!("{{{{- if hasPrefix \"a\" (toString .Values.region) }}}}\n{object}{{{{- end }}}}\n");
        let sandbox = with_tools("clients", &[METADATA, ("chart/templates/a.yaml", &template)]);
        sandbox
            .run("lbfix --check --render chart")
            .exits(status)
            .says("warning[helm-template-outdated]");
    }
}
