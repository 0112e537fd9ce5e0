//! Built-in help. It is cut from the pages under docs/, so the two cannot differ.

use std::fmt::Write;

use crate::model::code;
use crate::overlay::{OVERLAYS, named, names_and_codes};
use crate::wording::did_you_mean;

const FINDINGS: [&str; 11] = [
    include_str!("../docs/findings/azure.md"),
    include_str!("../docs/findings/clusters.md"),
    include_str!("../docs/findings/controllers.md"),
    include_str!("../docs/findings/gateways.md"),
    include_str!("../docs/findings/input.md"),
    include_str!("../docs/findings/migrations.md"),
    include_str!("../docs/findings/patches.md"),
    include_str!("../docs/findings/routes.md"),
    include_str!("../docs/findings/run.md"),
    include_str!("../docs/findings/sources.md"),
    include_str!("../docs/findings/traffic.md"),
];
const EXAMPLE_FENCE: &str = "```diff\n";

/// Each code with its section, which starts as `CODE (SEVERITY)`.
fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = FINDINGS.iter().flat_map(|page| page.split("\n## ").skip(1));
    all.filter_map(|section| Some((section.split_once(' ')?.0, section)))
}

/// The manual's text for an overlay or a finding code, or a message with the nearest known name.
pub fn explain(name: &str) -> Result<String, String> {
    if let Some(overlay) = named(name) {
        return Ok(overlay.manual.to_owned());
    }
    match sections().find(|(code, _)| *code == name) {
        Some((_, section)) => {
            let introduced = format!("An example, before (-) and after (+):\n\n{EXAMPLE_FENCE}");
            Ok(format!("# {}", section.replace(EXAMPLE_FENCE, &introduced)))
        }
        None => Err(format!(
            "there is no overlay or finding code `{name}`; {}",
            did_you_mean(name, names_and_codes())
        )),
    }
}

/// The first sentence under a page's title.
pub(crate) fn gist(page: &str) -> String {
    let paragraph = page
        .lines()
        .skip(2)
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    paragraph
        .split(". ")
        .next()
        .unwrap_or_default()
        .trim_end_matches('.')
        .to_owned()
}

/// Every overlay and finding code, a line each.
pub fn list() -> String {
    let mut out = "Overlays, in the order they run (* runs by default):\n".to_owned();
    for overlay in OVERLAYS {
        let mark = if overlay.is_automatic { '*' } else { ' ' };
        _ = writeln!(out, "  {mark} {:<16}{}", overlay.name, gist(overlay.manual));
    }
    out.push_str("\nFinding codes:\n");
    for code in code::ALL {
        _ = writeln!(
            out,
            "    {:<29}{:<9}{}",
            code.name,
            code.severity.name(),
            gist(&explain(code.name).unwrap_or_default())
        );
    }
    out + "\n`lbfix --explain NAME` says more about each.\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_the_codes_that_exist_with_their_severities() {
        let mut documented: Vec<&str> = sections().map(|(code, _)| code).collect();
        let mut existing: Vec<&str> = code::ALL.iter().map(|code| code.name).collect();
        documented.sort_unstable();
        existing.sort_unstable();
        assert_eq!(documented, existing);
        for code in code::ALL {
            let title = format!("# {} ({})\n", code.name, code.severity.name());
            assert!(explain(code.name).unwrap().starts_with(&title), "{title}");
        }
    }

    #[test]
    fn each_overlay_page_names_every_option() {
        for overlay in OVERLAYS {
            assert!(overlay.manual.starts_with(&format!("# {}\n\n", overlay.name)));
            for option in (overlay.schema)()["properties"]
                .as_object()
                .into_iter()
                .flat_map(|options| options.keys())
            {
                assert!(
                    overlay.manual.contains(&format!("`{option}`")),
                    "{} lacks {option}",
                    overlay.name
                );
            }
        }
    }
}
