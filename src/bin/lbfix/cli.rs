//! The flags, and kustomize's legacy calling convention.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory, Parser};
use clap_complete::Shell;
use lbfix::Settings;

use crate::found_config;
use crate::probe::ProbeFlags;

const FORMATS: [&str; 5] = ["text", "json", "markdown", "sarif", "html"];
const EXAMPLES: &str = "\
An overlay is one of the built-in repairs or checks; --list names them.

Examples:
  cat manifests.yaml | lbfix > out.yaml     Manifests to stdout; findings and a diff to stderr
  lbfix --write k8s/                        Repair a folder or a kustomize tree in place
  lbfix --write --render chart/             Repair a Helm chart in place, proven with your helm
  lbfix --check k8s/                        Fail in CI if anything would change
  lbfix --routes .                          List the hosts of each cluster of a repository
  lbfix --trace https://example.com/ k8s/   Show the hops of a request, and where it stops
  lbfix --routes --against ../main .        Show what a change does to traffic
  lbfix --probe 192.0.2.1,192.0.2.2 .       Send the same requests to the old proxy and the new
  lbfix --set daemonset.target.name=edge gateway.yaml
  helm template edge ./chart -n ingress | lbfix -n ingress --set ingress-nginx.version=1.15.1

Exit codes:
  0  No finding reaches --fail-on
  1  A finding reaches it, --check found changes or a fix that is left, a traced request stops, or traffic differs; nothing is written
  2  Bad usage, config or YAML, an I/O error, or a probed address that does not answer; nothing is written";

/// Repairs the Kubernetes manifests that bring traffic into a cluster, changing only the lines that must change
#[derive(Parser)]
#[command(name = "lbfix", bin_name = "lbfix", version, after_help = EXAMPLES, args_override_self = true, max_term_width = 110)]
pub struct Cli {
    /// Files and folders; none, or -, is stdin
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Read settings from an LbFix object [default: the nearest .lbfix.yaml at or above the paths]
    #[arg(short, long, value_name = "FILE", help_heading = "What to do")]
    config: Option<PathBuf>,
    /// Look for no .lbfix.yaml
    #[arg(long, help_heading = "What to do")]
    no_config: bool,
    /// Set an overlay's option; \. is a literal dot
    #[arg(long, value_name = "OVERLAY.KEY=VALUE", help_heading = "What to do")]
    set: Vec<String>,
    /// Run these overlays besides the automatic ones
    #[arg(long, value_name = "OVERLAYS", value_delimiter = ',', help_heading = "What to do")]
    enable: Vec<String>,
    /// Run these overlays and no others
    #[arg(long, value_name = "OVERLAYS", value_delimiter = ',', help_heading = "What to do")]
    only: Vec<String>,
    /// Leave out these overlays or finding codes
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "What to do")]
    skip: Vec<String>,
    /// Leave these files or folders as they are; a pattern as in .gitignore
    #[arg(long, value_name = "GLOB", help_heading = "What to do")]
    exclude: Vec<String>,
    /// Fix Helm charts too (with --write, --diff or --check), render releases, and prove charts and kustomize trees with helm, kustomize or kubectl from PATH
    #[arg(long, help_heading = "What to do")]
    pub render: bool,
    /// Render the chart with this values file too
    #[arg(long, value_name = "FILE", requires = "render", help_heading = "What to do")]
    values: Vec<PathBuf>,
    /// Pass an argument to each `helm template`, as in --helm-arg=--set=ingress.enabled=true
    #[arg(
        long,
        value_name = "ARG",
        requires = "render",
        allow_hyphen_values = true,
        help_heading = "What to do"
    )]
    helm_arg: Vec<String>,
    /// Take the releases' charts from this folder, each as NAME-VERSION.tgz or NAME-VERSION/
    #[arg(long, value_name = "DIR", requires = "render", help_heading = "What to do")]
    charts: Option<PathBuf>,
    /// First have Helm fetch the pinned charts that are missing, into --charts or a cache
    #[arg(long, requires = "render", help_heading = "What to do")]
    pull: bool,
    /// The cluster that the output is for [default: 1.34]
    #[arg(long, value_name = "VERSION", help_heading = "What to do")]
    kube_version: Option<String>,
    /// The namespace of objects that state none
    #[arg(short, long, help_heading = "What to do")]
    namespace: Option<String>,

    /// Rewrite the files that change, each atomically
    #[arg(short, long, conflicts_with_all = ["check", "diff"], help_heading = "Output")]
    pub write: bool,
    /// Change nothing; exit 1 if anything would change, a needed fix is left, or a controller cannot run
    #[arg(long, help_heading = "Output")]
    check: bool,
    /// With --check: accept what this earlier JSON report has, and fail only on what is new
    #[arg(long, value_name = "FILE", conflicts_with_all = ["write", "routes", "trace"], help_heading = "Output")]
    baseline: Option<PathBuf>,
    /// Print a patch for `git apply` instead of manifests; with --check, exit 1 if there is one
    #[arg(long, help_heading = "Output")]
    pub diff: bool,
    /// Print the hops that a request for this URL takes instead; exit 1 if it stops
    #[arg(long, value_name = "URL", conflicts_with_all = ["write", "diff", "report", "set", "enable", "only"], help_heading = "Output")]
    pub trace: Option<String>,
    /// Print the hosts of each cluster instead, with their paths, backends, TLS and guards
    #[arg(long, conflicts_with_all = ["write", "check", "diff", "trace", "report"], help_heading = "Output")]
    pub routes: bool,
    /// The least severity that fails the run [default: error]
    #[arg(long, value_name = "SEVERITY", value_parser = ["error", "warning", "never"], help_heading = "Output")]
    fail_on: Option<String>,
    /// Write the whole report to a file, on failure too; with --check or --write, - is stdout
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<String>,
    /// The format of the report [default: by the ending of --report, else text]
    #[arg(long, value_name = "FORMAT", value_parser = FORMATS, help_heading = "Output")]
    report_format: Option<String>,
    /// Report only warnings, errors and removed objects on stderr
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Report every diff and every repeat of a finding, however many
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,
    /// Colour the report; alone it means always, and auto honours NO_COLOR
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Output")]
    pub color: ColorChoice,

    /// The traced request's method [default: GET]
    #[arg(long, requires = "trace", help_heading = "Traffic")]
    method: Option<String>,
    /// A header of the traced request, as in 'X-Beta: yes'
    #[arg(long, value_name = "NAME: VALUE", requires = "trace", help_heading = "Traffic")]
    header: Vec<String>,
    /// The address that the traced request comes from
    #[arg(long, value_name = "ADDRESS", requires = "trace", help_heading = "Traffic")]
    client: Option<IpAddr>,

    /// With --routes: print what changes for traffic from this checkout or render to PATH; exit 1 if anything does
    #[arg(long, value_name = "OLD", requires = "routes", conflicts_with_all = ["set", "enable", "only"], help_heading = "Traffic")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub probe: ProbeFlags,

    /// List the overlays and finding codes
    #[arg(long, help_heading = "Help")]
    pub list: bool,
    /// Show the manual for an overlay or a finding code, or the page that has these words
    #[arg(long, value_name = "NAME|WORDS", help_heading = "Help")]
    pub explain: Option<String>,
    /// Print the config's JSON Schema
    #[arg(long, help_heading = "Help")]
    pub schema: bool,
    /// Print a completion script
    #[arg(long, value_name = "SHELL", help_heading = "Help")]
    pub completions: Option<Shell>,

    #[arg(skip)]
    config_folder: Option<PathBuf>,
}

impl Cli {
    pub fn from_environment() -> Result<Self, clap::Error> {
        let mut arguments: Vec<OsString> = std::env::args_os().collect();
        // A legacy kustomize plugin gets its config, in a temporary file, as the first argument.
        let legacy_root = std::env::var_os("KUSTOMIZE_PLUGIN_CONFIG_ROOT").filter(|_| {
            arguments
                .get(1)
                .is_some_and(|first| !first.as_encoded_bytes().starts_with(b"-"))
        });
        if legacy_root.is_some() {
            arguments.insert(1, "--config".into());
        }
        complete_color(&mut arguments);
        let cli = Self {
            config_folder: legacy_root.map(PathBuf::from),
            ..Self::try_parse_from(arguments)?
        };
        if cli.write && cli.reads_stdin() {
            let message = "--write rewrites files, so it needs a PATH; for stdin, redirect the output instead";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        let (flag, formats) = cli.formats();
        if cli
            .report_format
            .as_ref()
            .is_some_and(|asked| !formats.contains(&asked.as_str()))
        {
            let message = format!("{flag} prints only these formats: {}", formats.join(", "));
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        if cli.against.is_some() && cli.paths.len() != 1 {
            let message = "--against compares two states, so it needs one PATH: `lbfix --routes --against OLD NEW`";
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        if let Some(folder) = cli.charts.as_ref().filter(|folder| !cli.pull && !folder.is_dir()) {
            let message = format!("--charts names {}, which is no folder", folder.display());
            return Err(Self::command().error(ErrorKind::InvalidValue, message));
        }
        if cli.finds_config()
            && let Err(message) = found_config::of(&cli.paths)
        {
            return Err(Self::command().error(ErrorKind::ArgumentConflict, message));
        }
        Ok(cli)
    }

    /// The flag that decides what the run prints, and the formats that this has.
    fn formats(&self) -> (&'static str, &'static [&'static str]) {
        match (&self.trace, &self.probe.proxies, &self.against) {
            (Some(_), ..) => ("--trace", &["text", "json"]),
            (_, Some(_), _) => ("--probe", &["text", "json"]),
            (.., Some(_)) => ("--against", &["text", "json", "markdown"]),
            _ if self.routes => ("--routes", &["text", "json", "markdown", "html"]),
            _ => ("", &FORMATS),
        }
    }

    /// Whether stdout gets something else than manifests.
    pub fn only_looks(&self) -> bool {
        self.routes || self.trace.is_some() || self.probe.proxies.is_some()
    }

    pub fn reads_stdin(&self) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| path.as_os_str() == "-")
    }

    pub fn finds_config(&self) -> bool {
        self.config.is_none() && !self.no_config && !self.reads_stdin()
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.config.clone_from(&self.config);
        settings.config_folder.clone_from(&self.config_folder);
        settings.set.clone_from(&self.set);
        settings.enable.clone_from(&self.enable);
        settings.only.clone_from(&self.only);
        settings.skip.clone_from(&self.skip);
        settings.exclude.clone_from(&self.exclude);
        settings.kube_version.clone_from(&self.kube_version);
        settings.namespace.clone_from(&self.namespace);
        settings.fail_on.clone_from(&self.fail_on);
        settings.report.clone_from(&self.report);
        settings.report_format.clone_from(&self.report_format);
        settings.values.clone_from(&self.values);
        settings.helm_args.clone_from(&self.helm_arg);
        settings.trace.clone_from(&self.trace);
        settings.method.clone_from(&self.method);
        settings.headers.clone_from(&self.header);
        settings.client = self.client;
        settings.charts = self.charts.clone().or_else(|| self.pull.then(chart_cache));
        settings.pull = self.pull;
        settings.probe = self.probe.proxies.is_some();
        settings.compare = self.against.is_some();
        settings.routes = self.routes || settings.probe;
        settings.check = self.check;
        settings.baseline.clone_from(&self.baseline);
        settings.preview = self.diff;
        settings.in_place = self.write || self.diff;
        settings
    }
}

/// `--color` needs no value, so a word after it that is none is a path.
fn complete_color(arguments: &mut [OsString]) {
    let flags = arguments.iter().take_while(|argument| *argument != "--").count();
    for position in 0..flags {
        let next = arguments.get(position + 1).and_then(|next| next.to_str());
        if arguments[position] == "--color" && next.is_none_or(|next| next.parse::<ColorChoice>().is_err()) {
            arguments[position] = "--color=always".into();
        }
    }
}

/// One for each working folder, as two repositories may mean different charts by one name.
fn chart_cache() -> PathBuf {
    let of_home = || std::env::home_dir().map(|home| home.join(".cache"));
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(of_home);
    let mut hasher = DefaultHasher::new();
    std::env::current_dir().unwrap_or_default().hash(&mut hasher);
    cache
        .unwrap_or_else(|| ".cache".into())
        .join(format!("lbfix/charts/{:016x}", hasher.finish()))
}
