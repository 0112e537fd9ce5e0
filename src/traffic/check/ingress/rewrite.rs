//! A `rewrite-target` that names a group which the path does not have.

use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::pattern::count_captures;
use crate::controllers::vendor::Vendor;
use crate::k8s::view::HttpPath;
use crate::model::{Finding, Severity, code};
use crate::wording::plural;

pub fn check(entry: &ServedIngress) -> Option<Vec<Finding>> {
    if entry.vendor != Vendor::Nginx || entry.is_canary() {
        return None;
    }
    let target = entry.annotation("rewrite-target")?;
    let digits = target
        .split('$')
        .skip(1)
        .filter_map(|rest| rest.trim_start_matches('{').chars().next()?.to_digit(10));
    let wanted = digits.max()? as usize;
    let groups = |path: HttpPath| count_captures(path.text_or_root());
    let is_filled_in_later = |path: HttpPath| ["${", "{{", "$("].iter().any(|mark| path.text_or_root().contains(mark));
    let fits = |path: HttpPath| groups(path) >= wanted || is_filled_in_later(path);
    // Beside a path that has the group, one with none is probably meant to go to the fixed part of the target.
    let has_fitting = entry.view().paths().any(fits);
    let is_meant = |path: HttpPath| fits(path) || (has_fitting && groups(path) == 0);
    let lacking = entry.view().paths().filter(|path| !is_meant(*path));

    let finding = |path: HttpPath| {
        let (text, count) = (path.text_or_root(), groups(path));
        let has = if count == 0 {
            "no group".to_owned()
        } else {
            format!("only {}", plural(count, "group"))
        };
        let message = format!(
            "rewrite-target is {target}, but the path {text} has {has}, so ${wanted} is empty: \
             the backend never gets the rest of the path, and answers with the wrong page or 404"
        );
        let help = match text.trim_end_matches('/') {
            _ if count > 0 => "name a group that the path has".to_owned(),
            "" => "remove the annotation if the path is to stay as it is".to_owned(),
            stem => format!(
                "to strip {stem}, write the path as `{stem}(/|$)(.*)` under ImplementationSpecific, and the target as `/$2`"
            ),
        };
        let is_one_page = path.is_exact() && count == 0;
        let severity = if has_fitting || is_one_page {
            Severity::Note
        } else {
            Severity::Warning
        };
        entry
            .ingress
            .finding(code::TRAFFIC_REWRITE, path.url_path(), message)
            .help(help)
            .with_severity(severity)
    };
    Some(lacking.map(finding).collect())
}
