//! Text that stands in for a value.

/// Text that a later step fills in (envsubst, Flux, kustomize variables, kpt setters), so lbfix cannot judge it.
pub fn is_placeholder(text: &str) -> bool {
    text.contains('$') || text.contains("{{") || text.contains("#{") || (text.starts_with('<') && text.contains('>'))
}

/// Whether it could stand for a whole map or list. Text around it, as in `--name=$(NAME)`, makes it a string.
pub fn is_whole_placeholder(text: &str) -> bool {
    let text = text.trim();
    is_placeholder(text)
        && text.starts_with(['$', '{', '#', '<'])
        && (text.ends_with(['}', ')', '>']) || !text.contains(' '))
}

/// The same as `is_placeholder` for a path or a URL, where a lone `$` is an anchor or one of nginx's variables.
pub fn is_filled_in_later(text: &str) -> bool {
    ["${", "{{", "$("].iter().any(|mark| text.contains(mark)) || is_whole_placeholder(text)
}
