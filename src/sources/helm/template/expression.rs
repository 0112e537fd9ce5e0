//! An action's pipeline as a tree.

use std::iter::Peekable;

use serde_json::Value;

use super::{ActionWord, Template, TemplateAction};

/// A longer action is not read, which bounds the depth of its tree.
const MOST_WORDS: usize = 400;

#[derive(Debug, PartialEq)]
pub enum Expression<'t> {
    /// Such as `.`, `.Values.a` or `$item.b`.
    Chain(&'t str),
    Literal(Value),
    /// What a pipe hands on is the last argument.
    Call(&'t str, Vec<Self>),
    /// Such as `(.Values.a).b`.
    Field(Box<Self>, &'t str),
}

pub struct Statement<'t> {
    /// Those that it sets.
    pub variables: Vec<&'t str>,
    /// Whether it sets them with `:=`, and not with `=`.
    pub declares: bool,
    /// None for a comment, a plain `else`, and what cannot be read.
    pub expression: Option<Expression<'t>>,
}

impl Template {
    pub fn statement(&self, action: &TemplateAction) -> Statement<'_> {
        let words = self.words(action);
        let keywords = words
            .iter()
            .take_while(|word| matches!(word.text, "else" | "if" | "with" | "range"))
            .count();
        let sign = words.iter().position(|word| matches!(word.text, ":=" | "="));
        let names = words[..sign.unwrap_or(0)].iter().map(|word| word.text);
        let rest = &words[sign.map_or(keywords, |sign| sign + 1)..];
        Statement {
            variables: names.filter(|name| name.starts_with('$')).collect(),
            declares: sign.is_some_and(|sign| words[sign].text == ":="),
            expression: (rest.len() <= MOST_WORDS)
                .then(|| pipeline(&mut rest.iter().copied().peekable()))
                .flatten(),
        }
    }
}

fn pipeline<'t>(words: &mut Peekable<impl Iterator<Item = ActionWord<'t>>>) -> Option<Expression<'t>> {
    let mut result = command(words, None)?;
    while words.next_if(|word| word.text == "|").is_some() {
        result = command(words, Some(result))?;
    }
    Some(result)
}

fn command<'t>(
    words: &mut Peekable<impl Iterator<Item = ActionWord<'t>>>,
    piped: Option<Expression<'t>>,
) -> Option<Expression<'t>> {
    let head = operand(words)?;
    let mut arguments = Vec::new();
    while words.peek().is_some_and(|word| !matches!(word.text, "|" | ")")) {
        arguments.push(operand(words)?);
    }
    arguments.extend(piped);
    Some(match head {
        _ if arguments.is_empty() => head,
        Expression::Call(name, _) | Expression::Chain(name) => Expression::Call(name, arguments),
        _ => return None,
    })
}

fn operand<'t>(words: &mut Peekable<impl Iterator<Item = ActionWord<'t>>>) -> Option<Expression<'t>> {
    let word = words.next()?;
    Some(match word.text {
        "(" => {
            let inner = pipeline(words)?;
            let end = words.next_if(|word| word.text == ")")?.range().end;
            match words.next_if(|word| word.at == end && word.text.starts_with('.')) {
                Some(field) => Expression::Field(Box::new(inner), field.text),
                None => inner,
            }
        }
        "nil" => Expression::Literal(Value::Null),
        text if text.starts_with(['.', '$']) => Expression::Chain(text),
        text => match (word.string(), serde_json::from_str(text)) {
            (Some(string), _) => Expression::Literal(string.into()),
            (None, Ok(literal)) => Expression::Literal(literal),
            (None, Err(_)) => Expression::Call(text, Vec::new()),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::Expression::{Call, Chain, Field, Literal};
    use super::*;

    #[test]
    fn a_pipe_hands_on_the_last_argument() {
        let template = Template::new(r#"{{ range $k, $v := (.a).b | default (dict "x" 1) }}{{ end }}"#.into()).unwrap();
        let statement = template.statement(&template.actions[0]);
        let fallback = Call("dict", vec![Literal("x".into()), Literal(1.into())]);
        assert_eq!(statement.variables, ["$k", "$v"]);
        assert_eq!(
            statement.expression,
            Some(Call("default", vec![fallback, Field(Box::new(Chain(".a")), ".b")]))
        );
    }
}
