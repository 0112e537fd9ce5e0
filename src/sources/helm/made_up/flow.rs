//! Walks each template, and the helpers that it calls, to learn under which conditions each action runs.

use std::collections::HashMap;
use std::rc::Rc;

use super::subcharts::Subcharts;
use super::term::{Function, Term};
use crate::model::Path;
use crate::sources::helm::chart::Chart;
use crate::sources::helm::template::{
    ActionRole, Expression, Keyword, OutlineLabel, ROOT, Statement, Template, TemplateAction,
};

/// Of helpers that call helpers.
const DEEPEST: usize = 6;
/// Over the whole chart. Past this many steps no more is learnt.
const MOST_STEPS: usize = 400_000;

/// The terms that must all be true.
pub type Conditions = Rc<[Term]>;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Scalar,
    /// Printed as a map or a list.
    Whole,
}

/// One action as it runs for one template.
pub struct ActionRun<'c> {
    pub conditions: Conditions,
    pub term: Term,
    pub usage: Use,
    /// The key that it prints a value for.
    pub key: Option<&'c str>,
}

#[derive(Default)]
pub struct Flow<'c> {
    pub events: Vec<ActionRun<'c>>,
    /// For each file and branch, the templates that may run it, each with its conditions.
    pub ways: HashMap<(usize, usize), Vec<(usize, Conditions)>>,
}

impl<'c> Flow<'c> {
    pub fn of(chart: &'c Chart, subcharts: &Subcharts) -> Self {
        let mut walk = FlowWalk {
            chart,
            flow: Self::default(),
            manifest: 0,
            values: Path::default(),
            steps: 0,
        };
        for (file, template) in chart.templates().filter(|(file, _)| chart.files[*file].is_rendered()) {
            let (values, conditions) = subcharts.place_of(&chart.files[file].owner);
            (walk.manifest, walk.values) = (file, values);
            let mut scope = TemplateScope::new(file, template, Term::Unknown, conditions.into());
            walk.branch(ROOT, &mut scope);
        }
        walk.flow
    }
}

struct FlowWalk<'c> {
    chart: &'c Chart,
    flow: Flow<'c>,
    /// The template that is being walked, and where its `.Values` lie among all.
    manifest: usize,
    values: Path,
    steps: usize,
}

/// The state within one template or helper.
struct TemplateScope<'c> {
    file: usize,
    template: &'c Template,
    dot: Term,
    variables: Vec<(&'c str, Term)>,
    conditions: Conditions,
    /// How many of those its caller had, and how many callers there are.
    inherited: usize,
    depth: usize,
    /// The key that its caller prints it for.
    key: Option<&'c str>,
    /// What a helper prints, each under its own conditions.
    output: Vec<Term>,
}

impl<'c> TemplateScope<'c> {
    fn new(file: usize, template: &'c Template, dot: Term, conditions: Conditions) -> Self {
        let (variables, inherited) = (vec![("$", dot.clone())], conditions.len());
        Self {
            file,
            template,
            dot,
            variables,
            conditions,
            inherited,
            depth: 0,
            key: None,
            output: Vec::new(),
        }
    }

    fn print(&mut self, term: Term) {
        if self.depth > 0 {
            let own = self.conditions[self.inherited..].iter().cloned();
            self.output.push(Term::call(Function::And, own.chain([term]).collect()));
        }
    }

    /// The key on an action's line, or else the nearest above it.
    fn key_for(&self, action: &TemplateAction) -> Option<&'c str> {
        let outline = &self.template.outline;
        let line = outline.lines[outline.line_at(action.range.start)].range.start;
        let labels = outline
            .items_in(line..action.range.end)
            .last()
            .map(|item| outline.labels(item))
            .unwrap_or_default();
        let key = |label: &'c OutlineLabel| {
            if let OutlineLabel::Key(key) = label {
                Some(key.as_str())
            } else {
                None
            }
        };
        labels.into_iter().rev().find_map(key).or(self.key)
    }
}

impl<'c> FlowWalk<'c> {
    fn branch(&mut self, number: usize, scope: &mut TemplateScope<'c>) {
        let Template {
            actions,
            branches,
            text,
            ..
        } = scope.template;
        let ways = self.flow.ways.entry((scope.file, number)).or_default();
        if ways.last().is_none_or(|(manifest, _)| *manifest != self.manifest) {
            ways.push((self.manifest, scope.conditions.clone()));
        }
        let branch = &branches[number];
        let (mut next, end) = if number == ROOT {
            (0, actions.len())
        } else {
            (branch.opener + 1, branch.closer)
        };
        let mut at = branch.range.start;
        while self.steps < MOST_STEPS {
            self.steps += 1 + scope.conditions.len();
            let between = text[at..actions.get(next).map_or(text.len(), |action| action.range.start)].trim();
            if scope.depth > 0 && !between.is_empty() {
                scope.print(Term::Literal(between.into()));
            }
            match actions[..end].get(next) {
                None => return,
                Some(action) if action.role == ActionRole::Open => next = self.block(next, scope),
                Some(action) => self.simple(action, scope),
            }
            (at, next) = (actions[next].range.end, next + 1);
        }
    }

    /// Takes the number of a block's first action, and returns that of its `end`.
    fn block(&mut self, mut number: usize, scope: &mut TemplateScope<'c>) -> usize {
        let Template { actions, branches, .. } = scope.template;
        let (dot, conditions, variables) = (scope.dot.clone(), scope.conditions.clone(), scope.variables.len());
        while actions[number].role == ActionRole::Open {
            let (action, keyword) = (&actions[number], branches[actions[number].branch].keyword);
            number = branches[action.branch].closer;
            if matches!(keyword, Keyword::Define | Keyword::Block) || self.steps >= MOST_STEPS {
                continue;
            }
            let statement = scope.template.statement(action);
            let term = match keyword {
                Keyword::Else => Term::Literal(true.into()),
                _ => self.of_statement(&statement, None, scope),
            };
            let (test, mut given) = match keyword {
                Keyword::Range => (
                    Term::call(Function::Range, vec![term.clone()]),
                    vec![term.key_of_member(), term.member()],
                ),
                _ => (term.clone(), vec![term]),
            };
            self.note(test.clone(), Use::Read, None, scope);
            if let (Keyword::With | Keyword::Range, Some(inner)) = (keyword, given.last()) {
                scope.dot = inner.clone();
            }
            scope
                .variables
                .extend(statement.variables.into_iter().rev().zip(given.drain(..).rev()));
            let before = scope.conditions.clone();
            scope.conditions = before.iter().cloned().chain([test.clone()]).collect();
            self.branch(action.branch, scope);
            scope.conditions = before.iter().cloned().chain([test.negated()]).collect();
            scope.dot = dot.clone();
        }
        scope.conditions = conditions;
        scope.variables.truncate(variables);
        number
    }

    /// An action that prints or assigns.
    fn simple(&mut self, action: &'c TemplateAction, scope: &mut TemplateScope<'c>) {
        let (template, key) = (scope.template, scope.key_for(action));
        let statement = template.statement(action);
        let term = self.of_statement(&statement, key, scope);
        let usage = match action.role {
            // A helper's output has been noted line by line.
            ActionRole::Print if !template.calls(action).is_empty() => Use::Read,
            ActionRole::Print if template.indenter(action).is_some() => Use::Whole,
            ActionRole::Print
                if template
                    .words(action)
                    .iter()
                    .any(|word| matches!(word.text, "toYaml" | "toJson")) =>
            {
                Use::Whole
            }
            ActionRole::Print => Use::Scalar,
            _ => Use::Read,
        };
        self.note(term.clone(), usage, key, scope);
        match statement.variables.first() {
            Some(&name) if statement.declares => scope.variables.push((name, term)),
            Some(name) => {
                // Under these conditions it has the new value, and else the old.
                let conditions = scope.conditions[scope.inherited..].to_vec();
                if let Some((_, old)) = scope.variables.iter_mut().rfind(|(own, _)| own == name) {
                    let test = Term::call(Function::And, [conditions, vec![Term::Literal(true.into())]].concat());
                    *old = Term::of_function("ternary", vec![term, old.clone(), test]);
                }
            }
            None if action.role == ActionRole::Print => scope.print(term),
            None => {}
        }
    }

    fn note(&mut self, term: Term, usage: Use, key: Option<&'c str>, scope: &TemplateScope) {
        if matches!(term, Term::Value(_) | Term::Key(_) | Term::Call(..)) {
            self.flow.events.push(ActionRun {
                conditions: scope.conditions.clone(),
                term,
                usage,
                key,
            });
        }
    }

    fn of_statement(&mut self, statement: &Statement<'c>, key: Option<&'c str>, scope: &TemplateScope<'c>) -> Term {
        statement
            .expression
            .as_ref()
            .map_or(Term::Unknown, |expression| self.term(expression, key, scope))
    }

    fn term(&mut self, expression: &Expression<'c>, key: Option<&'c str>, scope: &TemplateScope<'c>) -> Term {
        match expression {
            Expression::Literal(value) => Term::Literal(value.clone()),
            Expression::Chain(chain) => {
                let (variable, keys) = chain.split_once('.').unwrap_or((chain, ""));
                let known = scope
                    .variables
                    .iter()
                    .rfind(|(name, _)| *name == variable)
                    .map(|(_, term)| term);
                self.fields(
                    if variable.is_empty() {
                        &scope.dot
                    } else {
                        known.unwrap_or(&Term::Unknown)
                    }
                    .clone(),
                    keys,
                )
            }
            Expression::Field(outer, keys) => {
                let outer = self.term(outer, key, scope);
                self.fields(outer, keys)
            }
            Expression::Call(name, arguments) => {
                let arguments: Vec<Term> = arguments
                    .iter()
                    .map(|argument| self.term(argument, key, scope))
                    .collect();
                match (*name, &arguments[..]) {
                    ("include" | "template", [Term::Literal(helper), rest @ ..]) => {
                        self.helper(helper.as_str().unwrap_or_default(), rest.first(), key, scope)
                    }
                    _ => Term::of_function(name, arguments),
                }
            }
        }
    }

    fn fields(&self, outer: Term, keys: &str) -> Term {
        keys.split('.')
            .filter(|key| !key.is_empty())
            .fold(outer, |outer, key| match (&outer, key) {
                // However the top of the chart was handed down, these are its values.
                (Term::Unknown, "Values") => Term::Value(self.values.clone()),
                (Term::Value(path), "global") if *path == self.values => Term::Value(Path::default().key(key)),
                _ => outer.field(key),
            })
    }

    /// Stands for the first thing that it prints.
    fn helper(&mut self, name: &str, dot: Option<&Term>, key: Option<&'c str>, caller: &TemplateScope<'c>) -> Term {
        let chart = self.chart;
        let define = chart
            .defines(name)
            .last()
            .and_then(|&(file, branch)| Some((file, chart.template(file)?, branch)));
        let Some((file, template, branch)) = define.filter(|_| caller.depth < DEEPEST) else {
            return Term::Unknown;
        };
        let own = TemplateScope::new(
            file,
            template,
            dot.cloned().unwrap_or(Term::Unknown),
            caller.conditions.clone(),
        );
        let mut scope = TemplateScope {
            depth: caller.depth + 1,
            key,
            ..own
        };
        self.branch(branch, &mut scope);
        scope.output.push(Term::Literal("".into()));
        Term::call(Function::Or, scope.output)
    }
}
