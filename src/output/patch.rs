//! The raw patch of `--diff`: byte for byte what `--write` would do, in any encoding.

use crate::report::diff::hunks;

/// There is no `diff --git` line, so `git apply` takes the paths as relative to the working folder. `old` is None for
/// a new file, and `new` for one that is deleted.
pub fn patch(name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Vec<u8> {
    let name = name.trim_start_matches('/');
    let mut patch = format!(
        "--- {}\n+++ {}\n",
        old.map_or("/dev/null".to_owned(), |_| quoted(&format!("a/{name}"))),
        new.map_or("/dev/null".to_owned(), |_| quoted(&format!("b/{name}")))
    )
    .into_bytes();
    for hunk in hunks(old.unwrap_or_default(), new.unwrap_or_default()) {
        patch.extend(hunk.extent.header(1, 1).bytes().chain([b'\n']));
        for (sign, line) in hunk.lines {
            patch.push(sign);
            patch.extend(line);
            if !line.ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
    patch
}

/// As git spells a file name.
fn quoted(name: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !name.contains(is_special) {
        return if name.contains(' ') {
            format!("{name}\t")
        } else {
            name.to_owned()
        };
    }
    let escape = |c: char| {
        if is_special(c) {
            format!("\\{:03o}", u32::from(c))
        } else {
            c.to_string()
        }
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}
