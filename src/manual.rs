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

/// The manual's page for an overlay or a finding code. For other words it is the page that has them, or a list of the
/// pages if no one stands out. The error has the nearest known name.
pub fn explain(words: &str) -> Result<String, String> {
    if let Some(page) = page(words) {
        return Ok(page);
    }
    let wanted = spaced(words);
    let has_them = |name: &&str| wanted.len() > 2 && page(name).is_some_and(|page| spaced(&page).contains(&wanted));
    let (overlays, codes): (Vec<&str>, Vec<&str>) = names_and_codes()
        .filter(has_them)
        .partition(|name| named(name).is_some());
    let lines = |names: &[&str]| -> String {
        let line = |name: &&str| format!("  {name:<29}{}\n", gist(&page(name).unwrap_or_default()));
        names.iter().map(line).collect()
    };
    match (&overlays[..], &codes[..]) {
        ([], []) => Err(format!(
            "there is no overlay or finding code `{words}`, and no page with those words; {}",
            did_you_mean(words, names_and_codes())
        )),
        ([only], []) | ([], [only]) => Ok(page(only).unwrap_or_default()),
        ([only], codes) => Ok(format!(
            "{}\nSee also:\n{}",
            page(only).unwrap_or_default(),
            lines(codes)
        )),
        (overlays, codes) => Ok(format!(
            "Several pages have that; `lbfix --explain NAME` shows one.\n{}{}",
            lines(overlays),
            lines(codes)
        )),
    }
}

fn page(name: &str) -> Option<String> {
    if let Some(overlay) = named(name) {
        return Some(overlay.manual.to_owned());
    }
    let (_, section) = sections().find(|(code, _)| *code == name)?;
    let introduced = format!("An example, before (-) and after (+):\n\n{EXAMPLE_FENCE}");
    Some(format!("# {}", section.replace(EXAMPLE_FENCE, &introduced)))
}

/// The words of a text in lower case, each between spaces, so that a search finds whole words only.
fn spaced(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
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
            gist(&page(code.name).unwrap_or_default())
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
