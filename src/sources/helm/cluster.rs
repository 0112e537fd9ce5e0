//! What Helm is told of the target cluster, as `helm template` asks no server.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::k8s::{apis, kinds};
use crate::model::Version;
use crate::schema;

static QUESTION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(APIVersions\.Has\s+")([\w.]+/\w+)""#).ok());

pub struct TargetApis {
    pub version: Version,
    /// As `.Capabilities.APIVersions` lists them: each group and version, alone and with each of its kinds.
    pub served: BTreeSet<String>,
}

impl TargetApis {
    pub fn new(version: Version) -> Self {
        let stable = schema::built_in_kinds().filter(|(api, kind)| !apis::is_prerelease(api) && !apis::is_listed(kind));
        let listed = apis::served(version).map(|(api, kind)| (api.to_owned(), kind));
        let served = stable
            .chain(listed)
            .flat_map(|(api, kind)| [format!("{api}/{kind}"), api])
            .collect();
        Self { version, served }
    }

    /// A cluster that gets routes has their CRDs, and some charts choose a route's version by those.
    pub fn with_gateway_api(mut self) -> Self {
        let api = "gateway.networking.k8s.io/v1";
        let kinds = [kinds::GATEWAY, kinds::HTTP_ROUTE, kinds::GRPC_ROUTE].map(|kind| format!("{api}/{}", kind.name));
        self.served.extend(kinds.into_iter().chain([api.to_owned()]));
        self
    }

    /// `helm template` claims every version that was ever built in, and no flag takes one away. So a template's
    /// question for one that the cluster lacks is misspelt. The text keeps its length.
    pub fn with_true_answers<'t>(&self, template: &'t [u8]) -> Cow<'t, [u8]> {
        let misspelt = |found: &Captures| {
            let mut question = found[0].to_vec();
            if str::from_utf8(&found[2]).is_ok_and(|api| apis::is_built_in(api) && !self.served.contains(api)) {
                question[found[1].len()] = b'_';
            }
            question
        };
        QUESTION
            .as_ref()
            .map_or(template.into(), |question| question.replace_all(template, misspelt))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serves_what_its_release_does() {
        let serves = |minor, api| TargetApis::new(Version::kubernetes(minor)).served.contains(api);
        assert!(serves(34, "networking.k8s.io/v1/Ingress") && serves(34, "v1/Service") && serves(34, "batch/v1/Job"));
        assert!(!serves(34, "extensions/v1beta1") && !serves(34, "policy/v1beta1/PodSecurityPolicy"));
        assert!(
            !serves(34, "networking.k8s.io/v1beta1"),
            "its remaining kinds are off by default"
        );
        assert!(serves(18, "extensions/v1beta1/Ingress") && !serves(18, "networking.k8s.io/v1/Ingress"));
    }

    #[test]
    fn only_a_question_for_a_missing_built_in_version_is_changed() {
        let cluster = TargetApis::new(Version::kubernetes(34));
        let asked = |api: &str| {
            let question = format!("{{{{ if .Capabilities.APIVersions.Has \"{api}\" }}}}");
            cluster.with_true_answers(question.as_bytes()) != question.as_bytes()
        };
        assert!(asked("extensions/v1beta1"));
        assert!(!asked("apps/v1") && !asked("example.com/v1beta1"));
    }
}
