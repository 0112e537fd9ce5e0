//! Lines, columns and the space between tokens.

pub fn line_start(text: &str, at: usize) -> usize {
    text.as_bytes()[..at]
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(0, |newline| newline + 1)
}

/// The start of the line after the one that holds `at`.
pub fn next_line(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |newline| at + newline + 1)
}

/// The end of the line that holds `at`, before its line break.
pub fn line_end(text: &str, at: usize) -> usize {
    memchr::memchr2(b'\r', b'\n', &text.as_bytes()[at..]).map_or(text.len(), |end| at + end)
}

pub fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

pub fn indentation(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

pub fn spaces(count: usize) -> String {
    " ".repeat(count)
}

pub fn push_spaces(out: &mut String, count: usize) {
    const SOME: &str = "                                ";
    (0..count / SOME.len()).for_each(|_| out.push_str(SOME));
    out.push_str(&SOME[..count % SOME.len()]);
}

pub fn is_blank(text: &str) -> bool {
    text.bytes().all(|byte| b" \t\r\n".contains(&byte))
}

pub fn is_comment(line: &str) -> bool {
    line.trim_start_matches([' ', '\t']).starts_with('#')
}

pub fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The next token at or after `at`, past white space and comments.
pub fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
            Some(b'#') => at = line_end(text, at),
            _ => return at,
        }
    }
}

/// The line break that most lines of the text end with, if it has any.
pub fn line_break(text: &str) -> Option<&'static str> {
    let lines = count_lines(text);
    (lines > 0).then(|| {
        if text.contains('\r') && text.matches("\r\n").count() * 2 > lines {
            "\r\n"
        } else {
            "\n"
        }
    })
}

/// Answers many line questions about one text without scanning it again.
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let mut starts = Vec::with_capacity(count_lines(text) + 1);
        starts.push(0);
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
        Self(starts)
    }

    /// The zero-based line of an offset, and where that line starts.
    pub fn line(&self, at: usize) -> (usize, usize) {
        let line = self.0.partition_point(|&start| start <= at) - 1;
        (line, self.0[line])
    }
}
