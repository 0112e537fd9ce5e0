//! A check of the cluster's release that chooses an object's apiVersion. After a fix its branches are no longer true:
//! the new version is not served as early as it says, and the old ones do not take the new fields.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Replay;
use crate::k8s::apis;
use crate::model::{Fields, Step};
use crate::sources::helm::chart::Spot;
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::TemplateEdit;
use crate::sources::helm::references;
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template::{ActionRole, Keyword, ROOT, Template};
use crate::yaml::text::{is_blank, is_comment};

const KEY: &str = "apiVersion:";

static VERSION_ALONE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let version = r"[\w.]+/v\w+";
    let printed = format!(r#"\{{\{{-?\s*(?:printf?\s+)?"{version}"\s*-?\}}\}}"#);
    Regex::new(&format!(r#"^(?:{KEY}\s*)?["']?(?:{version}|{printed})["']?$"#)).ok()
});
static ACTION_ALONE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r"^{KEY} *\{{\{{[^{{}}]*\}}\}}$")).ok());
static THRESHOLD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""(?:>=|<|\^) ?v?1\.(\d+)(?:\.0)?(?:-0)?""#).ok());

/// The last branches of a block, which ask only the cluster and hold only a version.
pub struct VersionTest<'c> {
    file: usize,
    template: &'c Template,
    branches: Vec<usize>,
}

/// The places in the templates where the object's apiVersion may be written.
fn spellings(coverage: &Coverage, object: &RenderedObject) -> Vec<Spot> {
    let value = object
        .node()
        .and_then(|root| root.child(&Step::key("apiVersion")))
        .map(|entry| &entry.value);
    // The last sign may be a quote.
    let inside = value.zip(object.document.as_ref()).and_then(|(value, document)| {
        let at = value.end.checked_sub(2)?;
        document
            .trace
            .piece_at(at)
            .map(|piece| (piece.spot(at), piece.is_literal))
    });
    let Some((spot, is_literal)) = inside else {
        return Vec::new();
    };
    let origins = if is_literal {
        Vec::new()
    } else {
        references::behind(coverage.chart, object.source.file, spot)
    };
    let written = origins
        .into_iter()
        .filter(|origin| origin.quoting.is_none() && object.value["apiVersion"] == origin.text);
    [spot]
        .into_iter()
        .chain(written.map(|origin| Spot {
            file: origin.file,
            at: origin.range.start,
        }))
        .collect()
}

/// The check that chose the object's apiVersion, if it can go as a whole.
pub fn version_check<'c>(coverage: &Coverage<'c>, object: &RenderedObject) -> Option<VersionTest<'c>> {
    spellings(coverage, object).into_iter().find_map(|Spot { file, at }| {
        let template = coverage.chart.template(file)?;
        let checks = template.around(template.branch_at(at)).map_while(|branch| {
            let branches = tail(coverage, file, template, branch);
            (branches.len() > 1 && branches.contains(&branch)).then_some(VersionTest {
                file,
                template,
                branches,
            })
        });
        checks.last().filter(VersionTest::can_go)
    })
}

fn block(template: &Template, member: usize) -> Vec<usize> {
    let next = |&branch: &usize| {
        let closer = &template.actions[template.branches[branch].closer];
        (closer.role == ActionRole::Open).then_some(closer.branch)
    };
    std::iter::successors(Some(template.branches[member].first), next).collect()
}

fn tail(coverage: &Coverage, file: usize, template: &Template, member: usize) -> Vec<usize> {
    let is_for_the_cluster = |branch: usize| match template.branches[branch].keyword {
        Keyword::If => coverage.asks_cluster(file, branch),
        keyword => keyword == Keyword::Else,
    };
    let holds_only_versions = |branch: usize| {
        let content = content(template, branch);
        match template
            .action_at(content.start)
            .filter(|action| action.role == ActionRole::Open)
        {
            Some(opener) => {
                let inner = block(template, opener.branch);
                let end = inner
                    .last()
                    .map(|&last| template.actions[template.branches[last].closer].range.end);
                end == Some(content.end) && tail(coverage, file, template, opener.branch) == inner
            }
            None => {
                let is = |form: &Option<Regex>| {
                    form.as_ref()
                        .is_some_and(|form| form.is_match(&template.text[content.clone()]))
                };
                // Whatever values give an older cluster, it would stand above the new fields.
                is(&VERSION_ALONE)
                    || (is(&ACTION_ALONE)
                        && coverage.is_for_other_clusters(Spot {
                            file,
                            at: content.start,
                        }))
            }
        }
    };
    let mut branches = block(template, member);
    let kept = branches
        .iter()
        .rposition(|&branch| !is_for_the_cluster(branch) || !holds_only_versions(branch));
    branches.split_off(kept.map_or(0, |last| last + 1))
}

/// A branch's text without the comment lines at its start, and without the space around it.
fn content(template: &Template, branch: usize) -> Range<usize> {
    let range = template.branches[branch].range.clone();
    let lines = template.text[range.clone()].split_inclusive('\n');
    let skipped: usize = lines
        .take_while(|line| is_blank(line) || is_remark(line))
        .map(str::len)
        .sum();
    let start = range.end - template.text[range.start + skipped..range.end].trim_start().len();
    start..start + template.text[start..range.end].trim_end().len()
}

/// A comment of YAML's or of the template's, on a line of its own.
fn is_remark(line: &str) -> bool {
    let action = line.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    let is_template_comment = action
        .map(|body| body.trim_matches(['-', ' ']))
        .is_some_and(|body| body.starts_with("/*") && body.find("*/") == Some(body.len() - 2));
    line.ends_with('\n') && (is_comment(line) || is_template_comment)
}

impl VersionTest<'_> {
    fn first(&self) -> usize {
        self.branches[0]
    }

    fn has_key(&self) -> bool {
        self.template.text[content(self.template, self.first())].contains(KEY)
    }

    /// Only a whole block of lines can hand its comments on. And a `-}}` in front would join the version to the line
    /// before, where the check now gives it a line break.
    fn can_go(&self) -> bool {
        let Template {
            outline,
            branches,
            actions,
            ..
        } = self.template;
        let opener = &actions[branches[self.first()].opener];
        let texts = self
            .branches
            .iter()
            .map(|&branch| &self.template.text[branches[branch].range.clone()]);
        let has_comments = texts.flat_map(|text| text.split_inclusive('\n')).any(is_remark);
        if has_comments && (!self.has_key() || branches[self.first()].previous.is_some()) {
            return false;
        }
        let document = outline.document_at(opener.range.start).start;
        let is_first_line = outline.items_in(document..opener.range.start).is_empty()
            && !self.template.text[document..].starts_with("---");
        !self.has_key() || is_first_line || opener.trims_right || !self.template.trims_into(opener.range.start)
    }

    /// Puts one version in its place. The edit is the same whichever branch ran.
    fn replaced_by(&self, version: &str) -> TemplateEdit {
        let Template {
            text,
            branches,
            actions,
            outline,
        } = self.template;
        let (first, last) = (self.first(), self.branches[self.branches.len() - 1]);
        let (opener, own) = (&actions[branches[first].opener], content(self.template, first));
        let new = match self.has_key() {
            true => format!("{KEY} {version}"),
            false if self.template.define_of(first) != ROOT && !self.is_inline() => {
                format!("{{{{- print \"{version}\" -}}}}")
            }
            false => version.to_owned(),
        };
        if branches[first].previous.is_some() {
            let range = opener.body.start..content(self.template, last).end;
            return TemplateEdit::new(
                self.file,
                range,
                format!("else{}{new}", &text[opener.body.end..own.start]),
            );
        }
        let lead = |at: usize| &text[outline.lines[outline.line_at(at)].range.start..at];
        let (start, end) = (opener.range.start, actions[branches[last].closer].range.end);
        let key = text[own.clone()].find(KEY).map(|at| lead(own.start + at));
        match key.filter(|margin| is_blank(margin) && is_blank(lead(start))) {
            Some(margin) => {
                let comments = text[start..end].split_inclusive('\n').filter(|line| is_remark(line));
                TemplateEdit::new(
                    self.file,
                    start - lead(start).len()..end,
                    comments.chain([margin, &new]).collect::<String>(),
                )
            }
            None => TemplateEdit::new(
                self.file,
                start..end,
                if lead(start).ends_with(':') {
                    format!(" {new}")
                } else {
                    new
                },
            ),
        }
    }

    /// Whether it stands after the key, on the same line.
    fn is_inline(&self) -> bool {
        let opener = &self.template.actions[self.template.branches[self.first()].opener];
        self.template.text[..opener.range.start]
            .trim_end_matches([' ', '"', '\''])
            .ends_with(KEY)
    }
}

impl Replay<'_> {
    pub(super) fn mend_version_check(&mut self) {
        let version = self.after["apiVersion"].text();
        let is_new = self.object.value["apiVersion"] != version;
        if !is_new && self.moves.is_empty() {
            return;
        }
        let is_editable = |check: &VersionTest| self.chart.files[check.file].lock.is_none();
        match version_check(self.coverage, self.object).filter(is_editable) {
            Some(check) => {
                let whole = check.replaced_by(version);
                self.edits
                    .retain(|edit| edit.file != whole.file || !whole.range.contains(&edit.range.start));
                self.edits.push(whole);
            }
            None if is_new => self.edits.extend(self.raised_threshold()),
            None => {}
        }
    }

    /// Where two branches hold more than versions, the newer one starts with the release that serves the new version.
    fn raised_threshold(&self) -> Option<TemplateEdit> {
        let since = apis::since(self.after["apiVersion"].text(), self.after["kind"].text())?.minor;
        spellings(self.coverage, self.object)
            .into_iter()
            .find_map(|Spot { file, at }| {
                let template = self.chart.template(file)?;
                let mut blocks = template
                    .around(template.branch_at(at))
                    .map(|branch| block(template, branch));
                let branches = blocks.find(|branches| self.coverage.asks_cluster(file, branches[0]))?;
                let [first, second] = branches[..] else { return None };
                let body = template.actions[template.branches[first].opener].body.clone();
                let [found] = &THRESHOLD
                    .as_ref()?
                    .captures_iter(&template.text[body.clone()])
                    .collect::<Vec<_>>()[..]
                else {
                    return None;
                };
                let minor = found
                    .get(1)
                    .filter(|minor| minor.as_str().parse().is_ok_and(|minor| since > minor))?;
                (template.branches[second].keyword == Keyword::Else).then(|| {
                    TemplateEdit::new(
                        file,
                        body.start + minor.start()..body.start + minor.end(),
                        since.to_string(),
                    )
                })
            })
    }
}
