//! Text that stands in for a value.

/// Text that a later step fills in (envsubst, Flux, kustomize variables, kpt setters), so lbfix cannot judge it.
pub fn is_placeholder(text: &str) -> bool {
    text.contains('$') || text.contains("{{") || text.contains("#{") || (text.starts_with('<') && text.contains('>'))
}
