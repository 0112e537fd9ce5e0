//! A control plane that lives as long as one test.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::command::{self, Run};
use crate::support::{self, object};

/// The release that lbfix targets by default.
pub const CURRENT: &str = "1.34.3";
/// The last release that serves the 2018 betas beside v1, and converts between them.
pub const LAST_WITH_BETAS: &str = "1.21.2";
/// Serves autoscaling/v2 beside both of its betas.
pub const WITH_AUTOSCALER_BETAS: &str = "1.23.6";

/// A program that scripts/install-tools installed.
pub fn client(name: &str) -> Command {
    let from_env = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let cache = || from_env("XDG_CACHE_HOME").unwrap_or_else(|| from_env("HOME").expect("HOME is set").join(".cache"));
    let path = from_env("LBFIX_TOOLS")
        .unwrap_or_else(|| cache().join("lbfix-tools"))
        .join("clients/bin")
        .join(name);
    assert!(
        path.exists(),
        "{} is missing; run scripts/install-tools",
        path.display()
    );
    Command::new(path)
}

pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn start(version: &str) -> Self {
        Self::start_with(&[version])
    }

    /// Workloads get Pods, which never run, and aggregated roles get rules.
    pub fn with_controllers() -> Self {
        Self::start_with(&[CURRENT, "--controllers"])
    }

    fn start_with(args: &[&str]) -> Self {
        let sandbox = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        command::run(sandbox.script("start").args(args), "").output();
        sandbox
    }

    fn script(&self, action: &str) -> Command {
        let mut script = Command::new(support::repository().join("scripts/kube-sandbox"));
        script.arg(action).arg(self.folder.path());
        script
    }

    /// Runs kubectl with these space-separated arguments. It never sees the user's own kubeconfig.
    pub fn kubectl(&self, args: &str, input: &str) -> Run {
        let mut kubectl = client("kubectl");
        kubectl.arg("--kubeconfig").arg(self.folder.path().join("kubeconfig"));
        kubectl
            .arg("--cache-dir")
            .arg(self.folder.path().join("cache"))
            .env("KUBERC", "off");
        command::run(kubectl.args(args.split_whitespace()), input)
    }

    /// The same for Helm.
    pub fn helm(&self, args: &str) -> Run {
        let mut helm = client("helm");
        helm.arg("--kubeconfig").arg(self.folder.path().join("kubeconfig"));
        helm.env("HOME", self.folder.path())
            .env("KUBECACHEDIR", self.folder.path().join("cache"));
        command::run(helm.args(args.split_whitespace()), "")
    }

    /// Creates the objects, and returns them as the server stored them.
    #[track_caller]
    pub fn create(&self, flags: &str, objects: &[Value]) -> Vec<Value> {
        object::parse(
            &self
                .kubectl(&format!("create -o json -f - {flags}"), &list(objects))
                .output(),
        )
    }

    #[track_caller]
    pub fn get(&self, args: &str) -> Vec<Value> {
        object::parse(&self.kubectl(&format!("get -o json {args}"), "").output())
    }

    pub fn add_namespaces<'a>(&self, names: impl IntoIterator<Item = &'a str>) {
        let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let namespaces: Vec<_> = names.into_iter().chain(["default"]).map(namespace).collect();
        self.kubectl("apply --server-side -f -", &list(&namespaces)).output();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        _ = self.script("stop").status();
    }
}

pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// Polls until a controller or a cache has caught up. The limit only ends a wait that would never end.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(100));
    }
}
