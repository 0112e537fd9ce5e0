//! The manual stays true. `harness/pages.rs` says how its commands are run.

use std::path::Path;

use regex::Regex;

use crate::harness::samples::{CONTROLLER, ROLE, stream};
use crate::harness::{REPOSITORY, Sandbox, pages};

#[test]
fn commands_run() {
    let count: usize = pages::all().iter().map(|page| page.run(&Sandbox::new(), false)).sum();
    assert!(count > 0);
}

/// The row for charts needs Helm, and docs/helm.md runs that command. A probe is sent only in tests/traffic.
#[test]
fn each_symptom_in_the_readme_has_a_command_that_answers_it() {
    let example = |name: &str| pages::named(&format!("examples/{name}/input.yaml")).text;
    let answers = [
        (example("leave-ingress-nginx"), "[route-inventory]"),
        (example("cluster-upgrade"), "+  defaultBackend:"),
        (example("gateway-on-every-node"), "+kind: DaemonSet"),
        (stream(&[CONTROLLER, ROLE]), "endpointslices"),
        (example("azure-vmtype"), r#""vmType": "standard""#),
        (example("ingress-gce-self-managed"), "project-id = istio-ingressgateway"),
        (example("istio-canary"), "weight: 25"),
        (example("prove-the-cut-over"), "GET https://admin.example.com/"),
        (example("why-is-it-503"), "shop.example.com/cart appears"),
        (example("why-is-it-503"), "[traffic-selector]"),
    ];
    let readme = pages::named("README.md").text;
    let row = Regex::new(r"(?m)^\| [^|]+ \| `(lbfix [^`]+)` \|").unwrap();
    let all = row.captures_iter(&readme).map(|found| {
        found[1]
            .replace("NAME", "istio-ingressgateway")
            .replace("--probe", "--dry-run --probe")
    });
    let commands: Vec<String> = all.filter(|command| !command.contains("--render")).collect();
    assert_eq!(commands.len(), answers.len());
    for (command, (input, answer)) in commands.iter().zip(answers) {
        Sandbox::with(&[("k8s/app.yaml", &input), ("../main/k8s/app.yaml", ROLE)])
            .run(&format!("{command} -v >&2"))
            .says(answer);
    }
}

#[test]
fn no_command_hides_behind_another_fence() {
    for page in pages::all() {
        for block in page.blocks() {
            let is_shell = ["bash", "shell", "console", "zsh"].contains(&block.language.as_str());
            assert!(
                !is_shell,
                "{}:{}: mark the block `sh` to run it, or `text`",
                page.name, block.line
            );
        }
    }
}

#[test]
fn configs_load() {
    let sandbox = Sandbox::new();
    for page in pages::all() {
        let is_config = |text: &str| text.contains("apiVersion: lbfix.dev/") && text.contains("\nkind: LbFix\n");
        for block in page
            .blocks()
            .iter()
            .filter(|block| block.language == "yaml" && is_config(&block.text))
        {
            sandbox.write("lbfix.yaml", &block.text);
            let run = sandbox.run("lbfix -c lbfix.yaml --fail-on never");
            let lacks_its_file = block.text.contains(" file: ") && run.stderr.contains("cannot read");
            assert!(
                run.code == Some(0) || lacks_its_file,
                "{}:{}\n{run}",
                page.name,
                block.line
            );
        }
    }
}

/// The anchor that GitHub gives each heading.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |title: &str| {
        let kept = title.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    page.lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn links_lead_to_files_and_headings() {
    let (code, link) = (
        Regex::new(r"(?s)```.*?```|`[^`\n]*`").unwrap(),
        Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap(),
    );
    for page in pages::all().into_iter().chain([pages::named("CHANGELOG.md")]) {
        for found in link.captures_iter(&code.replace_all(&page.text, "")) {
            let own = Path::new(REPOSITORY).join(&page.name);
            let target = if found[1].is_empty() {
                own
            } else {
                own.with_file_name(&found[1])
            };
            let has = |anchor: &str| anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            let is_there = target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str()));
            assert!(is_there, "{} links to {}", page.name, &found[0]);
        }
    }
}
