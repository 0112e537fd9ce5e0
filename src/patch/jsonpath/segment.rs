//! The parts of a query that an edit needs to see. The library judges and runs a query, but keeps its tree private.

/// A quoted string, a word, or one other character.
pub struct PathToken<'t> {
    text: &'t str,
    /// How many brackets are open, its own included.
    pub depth: usize,
}

pub fn tokens(mut rest: &str) -> Vec<PathToken<'_>> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    let mut tokens = Vec::new();
    let mut depth = 0usize;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => crate::yaml::json::quoted_length(rest),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => 1,
        };
        let (text, after) = rest.split_at(length);
        depth += usize::from(matches!(text, "[" | "("));
        tokens.push(PathToken { text, depth });
        depth = depth.saturating_sub(usize::from(matches!(text, "]" | ")")));
        rest = after;
    }
    tokens
}

impl PathToken<'_> {
    fn is_space(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// What a quoted string stands for. Its escapes are JSON's, but for the quotes.
    fn string(&self) -> Option<String> {
        match self.text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            Some(inside) => {
                serde_json::from_str(&format!("\"{}\"", inside.replace("\\'", "'").replace('"', "\\\""))).ok()
            }
            None => serde_json::from_str(self.text).ok(),
        }
    }
}

pub struct Segment {
    pub text: String,
    /// The keys that it names, unless it is a descendant segment.
    pub names: Vec<String>,
    /// Its only selector is a filter.
    pub is_filter: bool,
}

/// The segments of a valid query, from the tokens after its `$`.
pub fn segments(tokens: &[PathToken]) -> Vec<Segment> {
    let ends_segment = |token: &PathToken| match token.depth {
        0 => token.text != "." && !token.is_space(),
        depth => depth == 1 && token.text == "]",
    };
    tokens.split_inclusive(ends_segment).map(Segment::of).collect()
}

impl Segment {
    fn of(tokens: &[PathToken]) -> Self {
        let text = tokens
            .iter()
            .map(|token| token.text)
            .collect::<String>()
            .trim_ascii_start()
            .to_owned();
        let marks: Vec<&PathToken> = tokens.iter().filter(|token| !token.is_space()).collect();
        let starts_selector = |pair: &&[&PathToken]| pair[0].depth == 1 && matches!(pair[0].text, "[" | ",");
        let selectors: Vec<&PathToken> = marks.windows(2).filter(starts_selector).map(|pair| pair[1]).collect();
        let names = match text.strip_prefix('.') {
            Some(name) if name.starts_with(['.', '*']) => Vec::new(),
            Some(name) => vec![name.to_owned()],
            None => selectors.iter().filter_map(|selector| selector.string()).collect(),
        };
        Self {
            text,
            names,
            is_filter: matches!(selectors[..], [only] if only.text == "?"),
        }
    }

    /// The same segment with a wildcard for its selectors.
    pub fn widened(&self) -> &'static str {
        if self.text.starts_with("..") { "..*" } else { ".*" }
    }
}

/// The regular expressions written into a valid query. Only `match` and `search` take a string as their second argument.
pub fn patterns(tokens: &[PathToken]) -> impl Iterator<Item = String> {
    let marks: Vec<&PathToken> = tokens.iter().filter(|token| !token.is_space()).collect();
    let last_arguments = marks
        .windows(3)
        .filter(|three| three[0].text == "," && three[2].text == ")");
    last_arguments
        .filter_map(|three| three[1].string())
        .collect::<Vec<_>>()
        .into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_a_query_where_no_string_or_filter_hides_the_mark() {
        let query = r#".a..b ['c.]', "d\"", 'e\'\\', 0].*[?match(@['f'], 'x]') && @.g == 'h']..[?@.i][?@.j, 'k']"#;
        let tokens = tokens(query);
        let found: Vec<_> = segments(&tokens)
            .into_iter()
            .map(|segment| (segment.names.join(" "), segment.is_filter))
            .collect();
        let expected = [
            ("a", false),
            ("", false),
            (r#"c.] d" e'\"#, false),
            ("", false),
            ("", true),
            ("", true),
            ("k", false),
        ];
        assert_eq!(found, expected.map(|(names, is_filter)| (names.to_owned(), is_filter)));
        assert_eq!(patterns(&tokens).collect::<Vec<_>>(), ["x]"]);
    }
}
