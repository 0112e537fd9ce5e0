//! Further renders of a release: with other values, under another name, or just once more.

use std::sync::Arc;

use serde_json::{Value, json};

use super::part::ReleasePart;
use crate::deployers::Release;
use crate::k8s::kinds;
use crate::model::Fields;
use crate::sources::helm::{ChartRun, OTHER_RELEASE, ReleaseChart, ReleaseObject, RenderTerms};
use crate::sources::noise::Noise;

fn values_of(objects: &[ReleaseObject]) -> impl Iterator<Item = &Value> {
    objects.iter().map(|object| &object.value)
}

impl ReleasePart {
    pub fn values_of_objects(&self) -> Vec<Arc<Value>> {
        values_of(&self.objects).cloned().map(Arc::new).collect()
    }

    fn terms(&self, checks_schemas: bool) -> RenderTerms {
        RenderTerms {
            is_by_hand: self.is_by_hand,
            checks_schemas,
        }
    }

    /// With values that lbfix has written. None if Helm fails, or a schema refuses them.
    pub fn render(&self, helm: &ChartRun, release: &Release, chart: Option<&ReleaseChart>) -> Option<Vec<Arc<Value>>> {
        let objects = helm.render_release(release, chart?, self.terms(true)).ok()?;
        Some(values_of(&objects).cloned().map(Arc::new).collect())
    }

    pub fn noise(&self, helm: &ChartRun) -> &Noise {
        self.noise.get_or_init(|| {
            let again = self
                .chart
                .as_ref()
                .and_then(|chart| helm.render_anew(&self.release, chart, self.terms(false)).ok());
            let [one, other] =
                [&self.objects, &again.unwrap_or_default()].map(|all| values_of(all).cloned().collect::<Vec<_>>());
            Noise::between(&one, &other)
        })
    }

    /// Whether this part of its Ingresses is another under another release name.
    fn differs_by_name(&self, helm: &ChartRun, part_of: fn(&Value) -> Value) -> bool {
        let mut release = self.release.clone();
        OTHER_RELEASE.clone_into(&mut release.name);
        let other = self
            .chart
            .as_ref()
            .and_then(|chart| helm.render_release(&release, chart, self.terms(false)).ok());
        let parts = |objects: &[ReleaseObject]| -> Vec<Value> {
            values_of(objects)
                .filter(|value| value["kind"] == kinds::INGRESS.name)
                .map(part_of)
                .collect()
        };
        other.is_none_or(|other| parts(&other) != parts(&self.objects))
    }

    /// Whether the names of its Ingresses or of their Services follow that of the release.
    pub fn follows_its_name(&self, helm: &ChartRun) -> bool {
        self.differs_by_name(helm, |ingress| json!([ingress["metadata"]["name"], ingress["spec"]]))
    }

    /// The same for what a Gateway or a policy would have to name.
    pub fn has_hosts_by_its_name(&self, helm: &ChartRun) -> bool {
        self.differs_by_name(helm, |ingress| {
            let hosts: Vec<&Value> = ingress["spec"]["rules"]
                .items()
                .iter()
                .map(|rule| &rule["host"])
                .collect();
            json!([hosts, ingress["spec"]["tls"], ingress["metadata"]["annotations"]])
        })
    }
}
