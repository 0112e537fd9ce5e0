//! What `--trace` prints.

use std::fmt::Write;

use crate::support::case::Case;
use crate::support::trace::{self, Answer};
use crate::support::{self, command};

/// Runs each command of the case's transcript, which must then read the same.
pub fn faults(case: &Case) -> Vec<String> {
    let folder = case.unpack();
    let expected = case.file("transcript").expect("a trace has a transcript");
    let mut got = String::new();
    for line in expected.lines().filter(|line| line.starts_with("$ lbfix ")) {
        let args = shlex::split(line).unwrap();
        let run = command::run(command::lbfix().args(&args[2..]).current_dir(&folder), "");
        _ = writeln!(got, "{line}\n{}{}exit {}", run.stdout, run.stderr, run.code.unwrap());
    }
    let is_changed = |(name, text): &(&String, &String)| support::read(folder.path().join(name)) != **text;
    let changed = case
        .files
        .iter()
        .filter(is_changed)
        .map(|(name, _)| format!("{name} has changed"));
    changed
        .chain((got != expected).then(|| support::diff(expected, &got)))
        .collect()
}

/// tests/traffic/oracle.rs holds those answers to real nginx.
pub fn traces_give_the_answers_of_nginx() {
    let mut faults = Vec::new();
    let mut asked = 0;
    for case in support::entries(&support::repository().join("testdata/traffic"))
        .iter()
        .filter(|path| path.is_dir())
    {
        for line in support::read(case.join("requests")).lines() {
            let words: Vec<&str> = line.split(' ').collect();
            let ["GET", url, "->", status, rest @ ..] = &words[..] else {
                continue;
            };
            let value = |key: &str| rest.iter().find_map(|word| word.strip_prefix(key));
            let wanted = match (*status, value("backend="), value("split=")) {
                ("200", Some(""), _) => Answer::Fixed,
                ("200", Some(backend), _) => Answer::Backends(vec![backend.to_owned()]),
                ("200", _, Some(split)) => Answer::Backends(
                    split
                        .split(',')
                        .map(|share| share.split('@').next().unwrap().to_owned())
                        .collect(),
                ),
                ("301" | "302" | "307" | "308", ..) => Answer::Redirect,
                ("404", ..) => Answer::NotFound,
                _ => continue,
            };
            let mut got = trace::answer(&case.join("input.yaml"), url);
            if let Answer::Backends(backends) = &mut got {
                backends.sort();
            }
            asked += 1;
            let is_its_service =
                |service| value("backend=").is_some_and(|backend| backend.starts_with(&format!("{service}:")));
            let agrees = got == wanted || matches!(&got, Answer::Outside(service) if is_its_service(service));
            faults.extend((!agrees).then(|| format!("{}: {line}\nthe trace gives {got:?}", case.display())));
        }
    }
    support::note(&format!("{asked} requests"));
    assert!(asked > 50, "only {asked} requests were read");
    support::assert_no_faults(&faults);
}
