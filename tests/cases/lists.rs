//! Each case's objects as the items of a list must come out as they do from the stream.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::{assert_no_faults, yaml};

/// None unless the input is objects in block style, which stay what they are when indented.
fn items(input: &str, margin: &str) -> Option<String> {
    let mut items = String::new();
    for document in input.trim_start_matches("---\n").split("\n---\n") {
        let (head, object) = document.split_at(document.find("apiVersion:")?);
        if head.lines().any(|line| !line.starts_with('#')) {
            return None;
        }
        items += &format!(
            "{head}{margin}- {}\n",
            object.trim_end().replace('\n', &format!("\n{margin}  "))
        );
    }
    Some(items)
}

fn layouts(input: &str) -> Option<[String; 3]> {
    let objects = yaml::try_documents(input).ok()?;
    let is_object = |object: &Value| object["kind"].as_str().is_some_and(|kind| !kind.ends_with("List"));
    if objects.is_empty() || !objects.iter().all(is_object) || input.contains(['\r', '\t']) {
        return None;
    }
    let list = format!("apiVersion: v1\nitems:\n{}kind: List\n", items(input, "")?);
    let resource_list = format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n{}",
        items(input, "  ")?
    );
    let is_same = yaml::try_documents(&list).ok()?[0]["items"] == json!(objects);
    let json = format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": objects}));
    is_same.then(|| [list, resource_list.replace('\n', "\r\n"), json])
}

/// None if the case cannot be put as a list.
fn faults(case: &Case) -> Option<Vec<String>> {
    let layouts = layouts(case.input())?;
    let stream = case.run(&case.args(), case.input()).output();
    // A run that only checks, or prints a patch, gives no objects to compare.
    let expected = yaml::try_documents(&stream)
        .ok()
        .filter(|all| all.first().is_some_and(Value::is_object))?;
    let mut faults = Vec::new();
    for list in layouts {
        let output = case.run(&case.args(), &list).output();
        let kept = yaml::comments(&output);
        let keeps_comments =
            case.value("comments").is_some() || yaml::comments(&list).iter().all(|one| kept.contains(one));
        if yaml::documents(&output)[0]["items"] != json!(expected) || !keeps_comments {
            faults.push(format!("{}: from\n{list}\ncame\n{output}", case.name));
        }
    }
    Some(faults)
}

pub fn the_items_of_a_list_change_as_the_documents_of_a_stream_do() {
    let changes_stdin = |case: &&Case| {
        case.exit() == 0 && case.value("unchanged").is_none() && !case.args().iter().any(|arg| arg == "input.yaml")
    };
    let compared: Vec<Vec<String>> = Case::all()
        .par_iter()
        .filter(changes_stdin)
        .filter_map(faults)
        .collect();
    assert_no_faults(&compared.concat());
    let count = compared.len();
    assert!(
        count > 100 || std::env::var_os("LBFIX_CASE").is_some(),
        "only {count} cases were compared"
    );
}
