//! The words of `--helm-arg`. Only those that are known to neither fetch, reach a cluster, write files nor filter the
//! output are passed on.

use crate::model::{Finding, code};

const SWITCHES: [&str; 7] = [
    "--is-upgrade",
    "--no-hooks",
    "--skip-tests",
    "--skip-crds",
    "--skip-schema-validation",
    "--disable-openapi-validation",
    "--create-namespace",
];
const OPTIONS: [&str; 7] = [
    "--set",
    "--set-string",
    "--set-json",
    "--set-literal",
    "--api-versions",
    "-a",
    "--name-template",
];
/// Helm takes a URL in place of each file.
const FILE_OPTIONS: [&str; 3] = ["--values", "-f", "--set-file"];
/// These have a flag of lbfix's own, as the overlays must know them too.
const OWN_OPTIONS: [&str; 3] = ["--namespace", "-n", "--kube-version"];

pub fn check(arguments: &[String]) -> Result<(), Finding> {
    let refusal = |problem: String, help: String| Err(Finding::new(code::BAD_CONFIG, problem).help(help));
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (flag, value) = word
            .split_once('=')
            .map_or((word, None), |(flag, value)| (flag, Some(value)));
        if SWITCHES.contains(&flag) {
            continue;
        } else if OWN_OPTIONS.contains(&flag) {
            let problem = format!("--helm-arg {flag} would reach Helm and not the overlays");
            return refusal(problem, "give it to lbfix itself, which passes it on".to_owned());
        } else if !OPTIONS.contains(&flag) && !FILE_OPTIONS.contains(&flag) {
            // A word that is no flag may be a value.
            let shown = if flag.starts_with("--") { flag } else { "with this word" };
            let known = [&OPTIONS[..], &FILE_OPTIONS, &SWITCHES].concat().join(", ");
            let problem = format!("--helm-arg {shown} might make Helm do more, or less, than render the chart");
            return refusal(problem, format!("leave it out; lbfix passes on only {known}"));
        }
        match value.or_else(|| words.next()) {
            None => return refusal(format!("--helm-arg {flag} has no value"), format!("write {flag}=VALUE")),
            Some(files) if FILE_OPTIONS.contains(&flag) && files.contains(':') => {
                let problem = format!("--helm-arg {flag} has a `:`, so Helm might fetch it");
                return refusal(problem, "download the file, and give its relative path".to_owned());
            }
            Some(_) => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_flags_with_local_files_pass() {
        let passes = |line: &str| check(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()).is_ok();
        for line in [
            "--set=url=https://a",
            "--set a=b --no-hooks",
            "-f prod.yaml",
            "--values=a.yaml,b.yaml",
        ] {
            assert!(passes(line), "{line}");
        }
        for line in [
            "--values=http://a/b",
            "-f oci://a/b",
            "-fhttp://a/b",
            r"--set-file=a=htt\p:\/\/a",
            "oci://a/b",
            "--no-hooks http://a/b.tgz",
            "--repo=http://a",
            "--set",
        ] {
            assert!(!passes(line), "{line}");
        }
    }
}
