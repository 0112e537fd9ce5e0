//! An IstioOperator from the input or from an option, and the overlays that it lists.

use std::collections::HashMap;

use serde_json::Value;

use crate::controllers::istio::{self, Component};
use crate::k8s::view::K8sOverlay;
use crate::model::{Code, Fields, Finding, Location, Object, Path, code};
use crate::overlay::options;
use crate::patch::istio::IstioPatch;
use crate::patch::source::SourceFile;
use crate::schema::Schema;

pub type KindAndName = (String, String);

pub enum OperatorSource {
    InStream(Object),
    /// With the place of each overlay and patch in its file.
    Loaded(Value, HashMap<Path, Location>),
}

/// One item of a component's `k8s.overlays`.
pub struct OperatorOverlay<'a> {
    pub operator: &'a OperatorSource,
    spec: K8sOverlay<'a>,
    pub patches: Vec<IstioPatch>,
    pub target: KindAndName,
}

impl OperatorSource {
    pub fn value(&self) -> &Value {
        match self {
            Self::InStream(object) => object.value(),
            Self::Loaded(value, _) => value,
        }
    }

    pub fn overlays<'a>(&'a self, component: &Component<'a>) -> Vec<OperatorOverlay<'a>> {
        let item = |spec: K8sOverlay<'a>| {
            let patches = spec
                .patches()
                .map(|patch| IstioPatch::new(patch.target().text(), patch.new_value().value()));
            let target = (spec.kind().text().to_owned(), spec.name().text().to_owned());
            OperatorOverlay {
                operator: self,
                spec,
                patches: patches.collect(),
                target,
            }
        };
        component.spec.overlays().map(item).collect()
    }

    fn finding(&self, code: Code, at: &Path, message: String) -> Finding {
        match self {
            Self::InStream(object) => object.finding(code, at, message),
            Self::Loaded(_, places) => Finding::new(code, message).located(places.get(at).cloned().unwrap_or_default()),
        }
    }
}

impl OperatorOverlay<'_> {
    /// The last value that it gives this field.
    pub fn sets(&self, path: &[&str]) -> Option<String> {
        self.patches
            .iter()
            .rfind(|patch| patch.has_path(path))?
            .value
            .as_ref()
            .map(Value::printed)
    }

    /// The kind and name that it leaves its object with.
    pub fn outcome(&self) -> KindAndName {
        let (kind, name) = self.target.clone();
        (
            self.sets(&["kind"]).unwrap_or(kind),
            self.sets(&["metadata", "name"]).unwrap_or(name),
        )
    }

    pub fn finding(&self, code: Code, problem: &str) -> Finding {
        let (kind, name) = &self.target;
        self.operator.finding(
            code,
            &self.spec.name().path(),
            format!("the Istio overlay for {kind} {name} {problem}"),
        )
    }

    pub fn patch_finding(&self, code: Code, index: usize, object: &Object, problem: &str) -> Finding {
        let field = self.spec.patch(index).target();
        let patch = match field.text() {
            "" => "a patch".to_owned(),
            path => format!("the patch `{path}`"),
        };
        self.operator
            .finding(code, &field.path(), format!("{patch} for {object} {problem}"))
    }
}

pub fn load(source: &SourceFile) -> Result<Vec<OperatorSource>, Finding> {
    let mut operators = Vec::new();
    let documents = source.documents()?.into_iter();
    for (piece, parsed) in documents.filter(|(_, parsed)| parsed.value["kind"] == "IstioOperator") {
        let locator = source.locator(&piece);
        let place = |path: &Path| locator.locate_unless_secret(parsed.spans.root.locate(path));
        if let Some(problem) = Schema::new("install.istio.io/v1alpha1", "IstioOperator").mistyped(&parsed.value) {
            return Err(Finding::new(code::BAD_CONFIG, problem.message)
                .help(problem.help)
                .located(place(&problem.field)));
        }
        let mut places = HashMap::new();
        for overlay in istio::components(&parsed.value)
            .iter()
            .flat_map(|component| component.spec.overlays())
        {
            for field in overlay.patches().map(|patch| patch.target()).chain([overlay.name()]) {
                places.insert(field.path(), place(&field.path()));
            }
        }
        operators.push(OperatorSource::Loaded(parsed.value, places));
    }
    if operators.is_empty() {
        let finding = options::unknown("file", format!("{} holds no IstioOperator", source.name));
        return Err(finding.help("give the file that `istioctl install -f` takes, with `kind: IstioOperator`"));
    }
    Ok(operators)
}
