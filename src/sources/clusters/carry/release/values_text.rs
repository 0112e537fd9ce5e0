//! Edits values that are text, and changes only the lines that it must.

use serde_json::Value;
use similar::{Algorithm, DiffTag};

use crate::deployers::helmfile;
use crate::engine::Moves;
use crate::input::is_encrypted;
use crate::model::Path;
use crate::yaml::{self, Detail, Syntax};

/// `root` is the field of the values, in the last document that has most of `anchor` below that.
pub fn edited(text: &str, root: &Path, anchor: &Path, edit: &dyn Fn(&mut Value)) -> Option<String> {
    as_yaml(text, root, anchor, edit).or_else(|| {
        let plain = helmfile::as_yaml(text);
        with_same_changes(text, &plain, &as_yaml(&plain, root, anchor, edit)?)
    })
}

fn as_yaml(text: &str, root: &Path, anchor: &Path, edit: &dyn Fn(&mut Value)) -> Option<String> {
    let parse = |piece: yaml::split::Piece| {
        let parsed = yaml::parse_with(&text[piece.body.clone()], Syntax::Config, Detail::Spans).ok()?;
        Some((piece.body, parsed))
    };
    let documents: Vec<_> = yaml::split::split(text).into_iter().map(parse).collect::<Option<_>>()?;
    let with_values = documents
        .iter()
        .filter(|(_, parsed)| root.get(&parsed.value).is_object());
    let (range, parsed) = with_values.max_by_key(|(_, parsed)| anchor.steps_in(root.get(&parsed.value)))?;
    let mut new = Some(parsed.value.clone()).filter(|value| !is_encrypted(value))?;
    edit(root.find_mut(&mut new)?);
    let body = &text[range.clone()];
    let rewritten = yaml::rewrite(
        body,
        parsed,
        &new,
        &Moves::default(),
        &yaml::style_of(body, parsed, "\n"),
    )?;
    (!rewritten.reprinted).then(|| [&text[..range.start], &rewritten.text, &text[range.end..]].concat())
}

/// `old` is a template without its actions, and has its lines. None if a line with an action would change.
fn with_same_changes(template: &str, old: &str, new: &str) -> Option<String> {
    let [template, old, new] = [template, old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut text = String::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, kept, _) => text.extend(template.get(kept)?.iter().copied()),
            (tag, gone, added) if tag == DiffTag::Insert || template.get(gone.clone())? == &old[gone.clone()] => {
                text.extend(new[added].iter().copied());
            }
            _ => return None,
        }
    }
    // A last line may be nothing but an action.
    text.extend(template.iter().skip(old.len()).copied());
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_keeps_its_actions() {
        let text = "image: {{ .Values.image }}\r\n{{- if .Values.a }}\r\na: 1\r\n{{- end }}\r\ningress:\r\n  enabled: true # on\r\n";
        let set = |field: &'static str| {
            edited(text, &Path::default(), &"ingress".into(), &|values| {
                Path::from(field).put(values, false.into())
            })
        };
        assert_eq!(set("ingress.enabled"), Some(text.replace("true", "false")));
        assert_eq!(set("image"), None);
    }
}
