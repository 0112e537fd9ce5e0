//! What an action does, as far as its words show.

use super::{ActionRole, ActionWord, Template, TemplateAction};

impl Template {
    /// The commands between its `|` signs, leaving alone those in brackets.
    fn commands(&self, action: &TemplateAction) -> Vec<Vec<ActionWord<'_>>> {
        let mut commands = vec![Vec::new()];
        let mut depth = 0;
        for word in self.words(action) {
            depth += i32::from(word.text == "(") - i32::from(word.text == ")");
            match commands.last_mut() {
                Some(command) if word.text != "|" || depth > 0 => command.push(word),
                _ => commands.push(Vec::new()),
            }
        }
        commands
    }

    /// The `indent` or `nindent` that it applies, and the number after that.
    pub fn indenter(&self, action: &TemplateAction) -> Option<(&str, ActionWord<'_>, usize)> {
        self.words(action).windows(2).rev().find_map(|pair| {
            let width: u8 = pair[1].text.parse().ok()?;
            matches!(pair[0].text, "indent" | "nindent").then_some((pair[0].text, pair[1], width.into()))
        })
    }

    /// The name of the helper whose text it prints as it is, but for indentation or quotes.
    pub fn plain_call(&self, action: &TemplateAction) -> Option<ActionWord<'_>> {
        let commands = self.commands(action);
        let ([call, name, ..], rest) = commands.split_first().map(|(first, rest)| (&first[..], rest))? else {
            return None;
        };
        let keeps_text = |command: &Vec<ActionWord>| {
            command
                .first()
                .is_some_and(|word| matches!(word.text, "indent" | "nindent" | "quote"))
        };
        let is_plain = matches!(call.text, "include" | "template") && rest.iter().all(keeps_text);
        name.string().filter(|_| is_plain).map(|_| *name)
    }

    /// Whether it prints YAML that values give whole.
    pub fn prints_values(&self, action: &TemplateAction) -> bool {
        action.role == ActionRole::Print
            && self
                .words(action)
                .iter()
                .any(|word| matches!(word.text, "toYaml" | "toJson" | "tpl"))
    }

    /// The names of all the helpers that it calls.
    pub fn calls(&self, action: &TemplateAction) -> Vec<&str> {
        let words = self.words(action);
        let calls = words
            .windows(2)
            .filter(|pair| matches!(pair[0].text, "include" | "template"));
        calls.filter_map(|pair| pair[1].string()).collect()
    }

    /// The fixed parts of the messages that the template gives to `required` or `fail`.
    pub fn messages(&self) -> impl Iterator<Item = &str> {
        const SHORTEST: usize = 8;
        let strings = self.actions.iter().flat_map(|action| {
            let words = self.words(action);
            let fails = words.iter().any(|word| matches!(word.text, "required" | "fail"));
            words.into_iter().filter(move |_| fails).filter_map(ActionWord::string)
        });
        // The letter after a `%` or a backslash is no part of the message.
        let parts = strings.flat_map(|text| {
            let mut parts = text.split(['%', '\\']);
            parts.next().into_iter().chain(parts.filter_map(|part| part.get(1..)))
        });
        parts.map(str::trim).filter(|part| part.len() >= SHORTEST)
    }

    /// A pipeline as the operand of a function.
    pub fn operand(pipeline: &str) -> String {
        match pipeline.strip_prefix("template ") {
            Some(call) => format!("(include {call})"),
            None if pipeline.contains([' ', '|']) => format!("({pipeline})"),
            None => pipeline.to_owned(),
        }
    }

    /// Its pipeline without the `quote` that it starts or ends with. None if it has none.
    pub fn without_quote(&self, action: &TemplateAction) -> Option<&str> {
        let is_quote = |word: &ActionWord| matches!(word.text, "quote" | "squote");
        let commands = self.commands(action);
        match (&commands[..], &commands.last()?[..]) {
            ([.., before, _], [last]) if is_quote(last) => {
                Some(&self.text[action.body.start..before.last()?.range().end])
            }
            ([_], [first, argument, ..]) if is_quote(first) => Some(&self.text[argument.at..action.body.end]),
            _ => None,
        }
    }

    /// The actions before an offset that set a variable, in the same `define`.
    pub fn assignments(&self, variable: &str, before: usize) -> impl Iterator<Item = &TemplateAction> {
        let start = self.branches[self.define_of(self.branch_at(before))].range.start;
        self.actions_in(start..before).iter().filter(move |action| {
            let body = &self.text[action.body.clone()];
            let sets_it = || {
                let words = self.words(action);
                let sign = words.iter().position(|word| matches!(word.text, ":=" | "="));
                sign.is_some_and(|sign| words[..sign].iter().any(|word| word.text == variable))
            };
            body.contains('=') && body.contains(variable) && sets_it()
        })
    }
}
