//! gce.conf, an INI file: inside a ConfigMap, or a loose one that a ConfigMap is made from.

use super::Options;
use super::checks::has_placeholder;
use crate::k8s::controller::Controller;
use crate::k8s::{kinds, workload};
use crate::model::loose_file::{self, GCE_CONF};
use crate::model::{Command, Context, Edit, Fields, Finding, Lookup, Object, Path, Standing, Stream, code};
use crate::patch::ini::Ini;

/// The distance between two files of one folder.
const SAME_FOLDER: usize = 1;

pub struct File {
    /// The ConfigMap, or the loose file.
    pub holder: Object,
    key: String,
}

impl File {
    pub fn is_loose(&self) -> bool {
        self.holder.standing == Standing::LooseFile
    }

    fn text_field(&self) -> Path {
        if self.is_loose() { loose_file::TEXT.into() } else { Path::from("data").key(&self.key) }
    }

    /// In a loose file it points at the setting's own line.
    fn incomplete(&self, setting: &str, problem: &str) -> Finding {
        if self.is_loose() {
            self.holder.finding(code::GCE_CONF_INCOMPLETE, Path::default().key(setting), problem)
        } else {
            self.holder.finding(code::GCE_CONF_INCOMPLETE, self.text_field(), format!("in {}, {problem}", self.key))
        }
    }
}

/// The files that the controllers mount. If no controller shows one and `may_search`, any under the usual name.
pub fn locate(cx: &mut Context, controllers: &[Controller], may_search: bool) -> Vec<File> {
    let mut loose = cx.stream.of_kinds(&[loose_file::KIND]);
    loose.retain(|file| file.standing == Standing::LooseFile);
    let mut files: Vec<File> = Vec::new();
    let mounts: Vec<_> =
        controllers.iter().filter_map(|controller| Some((&controller.workload, mounted(controller)?))).collect();
    for (workload, (name, key)) in &mounts {
        let config_map = find_config_map(cx.stream, workload, name);
        // Beside a ConfigMap, a loose file is its source only if it is no farther away.
        let reach = if let Lookup::Found(map) = &config_map {
            cx.stream.distance(workload, map).max(SAME_FOLDER)
        } else {
            usize::MAX
        };
        let candidates = loose.iter().filter(|file| loose_file::may_be(file, Some(name), key));
        let loose_file =
            nearest(cx.stream, workload, candidates.filter(|file| cx.stream.distance(workload, file) <= reach));
        for (lookup, twins) in [(config_map, format!("ConfigMaps {name}")), (loose_file, format!("files for {key}"))] {
            match lookup {
                Lookup::Found(holder) => {
                    let file = File { holder, key: key.clone() };
                    let is_new = !files.iter().any(|other| other.holder.id == file.holder.id && other.key == *key);
                    if is_new && file.text_field().find(file.holder.value()).is_some() {
                        files.push(file);
                    }
                }
                Lookup::Ambiguous => {
                    let message = format!("two {twins} are equally near, so neither was changed");
                    let finding = workload.finding(code::AMBIGUOUS_REFERENCE, "spec.template.spec.volumes", message);
                    cx.report(finding.help("run lbfix on one environment at a time"));
                }
                Lookup::Missing => {}
            }
        }
    }
    if mounts.is_empty() && may_search {
        let maps =
            cx.stream.of_kinds(&[kinds::CONFIG_MAP]).into_iter().filter(|map| map["data"].get(GCE_CONF).is_some());
        loose.retain(|file| loose_file::may_be(file, None, GCE_CONF));
        files.extend(maps.chain(loose).map(|holder| File { holder, key: GCE_CONF.to_owned() }));
    }
    files
}

fn nearest<'a>(stream: &Stream, workload: &Object, files: impl Iterator<Item = &'a Object>) -> Lookup {
    let mut files: Vec<&Object> = files.filter(|file| stream.are_related(workload, file)).collect();
    files.sort_by_key(|file| stream.distance(workload, file));
    match files[..] {
        [] => Lookup::Missing,
        [first, second, ..] if stream.distance(workload, first) == stream.distance(workload, second) => {
            Lookup::Ambiguous
        }
        [first, ..] => Lookup::Found(first.clone()),
    }
}

/// This ConfigMap is made by hand, and often states no namespace while the controller does.
fn find_config_map(stream: &Stream, workload: &Object, name: &str) -> Lookup {
    match stream.find_near(workload, kinds::CONFIG_MAP, name) {
        Lookup::Missing => {
            let unplaced =
                stream.find(workload, kinds::CONFIG_MAP, stream.known_namespace.as_deref().unwrap_or("default"), name);
            unplaced.found().filter(|found| found.stated_namespace().is_empty()).map_or(Lookup::Missing, Lookup::Found)
        }
        lookup => lookup,
    }
}

/// The ConfigMap and key behind `--config-file-path`.
fn mounted(controller: &Controller) -> Option<(&str, String)> {
    let path = controller.flags.value("config-file-path")?;
    let inside = controller.spec()["volumeMounts"].items().iter().filter_map(|mount| {
        let rest = path.strip_prefix(mount["mountPath"].text().trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some((mount, rest))
    });
    let (mount, rest) = inside.min_by_key(|(_, rest)| rest.len())?;
    let file = [mount["subPath"].text(), rest].concat().trim_start_matches('/').to_owned();
    let volumes = workload::pod(&controller.workload)["volumes"].items();
    let source = &volumes.iter().find(|volume| volume["name"] == mount["name"])?["configMap"];
    let renamed = source["items"].items().iter().find(|item| item["path"] == file).map(|item| item["key"].printed());
    Some((source["name"].as_str()?, renamed.unwrap_or(file)))
}

pub fn edit(edit: &mut Edit, file: &File, options: &Options) -> Result<(), Finding> {
    let at = file.text_field();
    let draft = edit.draft(&file.holder).because("readies gce.conf for this cluster");
    let mut ini = Ini::parse(draft.get(&at).text());
    // Without the key, the stable API is used.
    if ini.get("api-endpoint").is_some_and(|endpoint| endpoint.contains("/alpha")) {
        ini.remove("api-endpoint");
    }
    let keys = [
        ("project-id", "ingress-gce.project", &options.project),
        ("network-name", "ingress-gce.network", &options.network),
        ("local-zone", "ingress-gce.zone", &options.zone),
    ];
    let mut findings = Vec::new();
    for (key, option, value) in keys {
        value.iter().for_each(|value| ini.set(key, value));
        let problem = match ini.get(key).filter(|value| !value.is_empty()) {
            Some(value) if has_placeholder(value) => {
                format!("{key} is still the placeholder {value}, so every call to GCE fails")
            }
            None => format!("{key} is not set, so off GCE the controller waits for the metadata server for ever"),
            Some(_) => continue,
        };
        findings.push(file.incomplete(key, &problem).help(format!("run with {}", Command::set(option, "..."))));
    }
    let is_other = |key: &str| keys.iter().all(|(known, ..)| !known.eq_ignore_ascii_case(key));
    for (key, value) in ini.entries().filter(|(key, value)| is_other(key) && has_placeholder(value)) {
        findings
            .push(file.incomplete(&key, &format!("{key} is still the placeholder {value}")).help("fill it in by hand"));
    }
    if ini.text() != draft.get(&at).text() {
        draft.set(at, ini.text())?;
    }
    findings.into_iter().for_each(|finding| edit.report(finding));
    Ok(())
}
