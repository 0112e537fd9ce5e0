//! The commands that findings suggest. People paste them, and their words come from the input.

use std::fmt;

/// Prints in backticks. The fixed words are lbfix's own; every other is quoted, and cannot be taken for an option.
#[derive(Clone)]
pub struct Command {
    start: &'static str,
    operands: Vec<String>,
    options: Vec<String>,
}

impl Command {
    /// `start` is empty for flags to add to lbfix's own command line.
    pub fn new(start: &'static str) -> Self {
        Self {
            start,
            operands: Vec::new(),
            options: Vec::new(),
        }
    }

    /// The `--set` for one of an overlay's options.
    pub fn set(key: &'static str, value: &str) -> Self {
        Self::new("").option("--set", &format!("{key}={value}"))
    }

    pub fn operand(mut self, word: &str) -> Self {
        self.operands.push(word.to_owned());
        self
    }

    pub fn option(mut self, name: &'static str, value: &str) -> Self {
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        self.options.push(format!("{name}{joint}{}", quoted(value)));
        self
    }

    pub fn option_if(self, name: &'static str, value: Option<&str>) -> Self {
        match value {
            Some(value) => self.option(name, value),
            None => self,
        }
    }

    pub fn switch(mut self, name: &'static str) -> Self {
        self.options.push(name.to_owned());
        self
    }
}

/// For a POSIX shell. Single quotes keep everything literal, `!` in an interactive shell too.
fn quoted(word: &str) -> String {
    let is_plain =
        word.starts_with(|c| c != '=') && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:/=".contains(c));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands: Vec<String> = self.operands.iter().map(|word| quoted(word)).collect();
        let words = if self.operands.iter().any(|word| word.starts_with('-')) {
            [&self.options[..], &["--".to_owned()], &operands].concat()
        } else {
            [&operands[..], &self.options].concat()
        };
        write!(out, "`{}`", format!("{} {}", self.start, words.join(" ")).trim())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(command: &Command) -> Vec<String> {
        let text = command.to_string();
        shlex::split(&text[1..text.len() - 1]).unwrap()
    }

    #[test]
    fn a_name_stays_one_word_and_is_never_an_option() {
        let delete = |name, namespace| Command::new("kubectl delete job").operand(name).option("-n", namespace);
        assert_eq!(delete("a", "b").to_string(), "`kubectl delete job a -n b`");
        assert_eq!(delete("--all", "-A").to_string(), "`kubectl delete job -n=-A -- --all`");
        assert_eq!(
            delete("$(id);*", "~").to_string(),
            "`kubectl delete job '$(id);*' -n '~'`"
        );
        for name in ["", "a b", "it's", "`id`", "a\nb", "#x", "\\", "\"", "=ls"] {
            assert_eq!(
                words(&delete(name, name)),
                ["kubectl", "delete", "job", name, "-n", name]
            );
        }
    }
}
