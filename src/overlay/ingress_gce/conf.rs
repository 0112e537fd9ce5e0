//! gce.conf, an INI file: inside a ConfigMap, or a loose one that a ConfigMap is made from.

use super::checks::has_placeholder;
use super::entry::Options;
use crate::controllers::controller::Controller;
use crate::engine::{Context, Edit, Lookup, Stream};
use crate::k8s::kinds;
use crate::k8s::view::{ConfigMap, Workload};
use crate::model::loose_file::{self, GCE_CONF};
use crate::model::{Fields, Finding, Object, Path, Purpose, code};
use crate::patch::ini::Ini;
use crate::wording::Command;

/// The distance between two files of one folder.
const SAME_FOLDER: usize = 1;

pub struct ConfFile {
    /// The ConfigMap, or the loose file.
    pub holder: Object,
    key: String,
}

impl ConfFile {
    pub fn is_loose(&self) -> bool {
        self.holder.purpose == Purpose::LooseFile
    }

    fn text_field(&self) -> Path {
        if self.is_loose() {
            loose_file::TEXT.into()
        } else {
            Path::from("data").key(&self.key)
        }
    }

    /// In a loose file it points at the setting's own line.
    fn incomplete(&self, setting: &str, problem: &str) -> Finding {
        if self.is_loose() {
            self.holder
                .finding(code::GCE_CONF_INCOMPLETE, Path::default().key(setting), problem)
        } else {
            self.holder.finding(
                code::GCE_CONF_INCOMPLETE,
                self.text_field(),
                format!("in {}, {problem}", self.key),
            )
        }
    }
}

/// The files that the controllers mount. If no controller shows one and `may_search`, any under the usual name.
pub fn locate(cx: &mut Context, controllers: &[Controller], may_search: bool) -> Vec<ConfFile> {
    let mut loose = cx.stream.of_kinds(&[loose_file::KIND]);
    loose.retain(|file| file.purpose == Purpose::LooseFile);
    let mut files: Vec<ConfFile> = Vec::new();
    let mut has_mount = false;
    for controller in controllers {
        let Some(mount) = mounted(controller) else { continue };
        has_mount = true;
        for holder in holders(cx, &controller.workload, &mount, &loose) {
            let file = ConfFile {
                holder,
                key: mount.key.clone(),
            };
            let is_new = !files
                .iter()
                .any(|other| other.holder.id == file.holder.id && other.key == file.key);
            if is_new && file.text_field().find(file.holder.value()).is_some() {
                files.push(file);
            }
        }
    }
    if !has_mount && may_search {
        let mut maps = cx.stream.of_kinds(&[kinds::CONFIG_MAP]);
        maps.retain(|map| ConfigMap::of(map).data().contains_key(GCE_CONF));
        loose.retain(|file| loose_file::may_be(file, None, GCE_CONF));
        files.extend(maps.into_iter().chain(loose).map(|holder| ConfFile {
            holder,
            key: GCE_CONF.to_owned(),
        }));
    }
    files
}

/// The mounted ConfigMap and the loose file that it is made from, as far as the input has them.
fn holders(cx: &mut Context, workload: &Object, mount: &Mount, loose: &[Object]) -> Vec<Object> {
    let Mount { config_map: name, key } = mount;
    let config_map = find_config_map(cx.stream, workload, name);
    // Beside a ConfigMap, a loose file is its source only if it is no farther away.
    let reach = match &config_map {
        Lookup::Found(map) => cx.stream.distance(workload, map).max(SAME_FOLDER),
        _ => usize::MAX,
    };
    let is_candidate =
        |file: &&Object| loose_file::may_be(file, Some(name), key) && cx.stream.distance(workload, file) <= reach;
    let loose_file = nearest(cx.stream, workload, loose.iter().filter(is_candidate));

    let mut holders = Vec::new();
    for (lookup, what) in [
        (config_map, format!("ConfigMaps {name}")),
        (loose_file, format!("files for {key}")),
    ] {
        match lookup {
            Lookup::Found(holder) => holders.push(holder),
            Lookup::Ambiguous => {
                let message = format!("two {what} are equally near, so neither was changed");
                let finding = workload.finding(code::AMBIGUOUS_REFERENCE, "spec.template.spec.volumes", message);
                cx.report(finding.help("run lbfix on one environment at a time"));
            }
            Lookup::Missing => {}
        }
    }
    holders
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
    let lookup = stream.find_near(workload, kinds::CONFIG_MAP, name);
    if !matches!(lookup, Lookup::Missing) {
        return lookup;
    }
    let assumed = stream.known_namespace.as_deref().unwrap_or("default");
    match stream.find(workload, kinds::CONFIG_MAP, assumed, name) {
        Lookup::Found(map) if map.stated_namespace().is_empty() => Lookup::Found(map),
        _ => Lookup::Missing,
    }
}

/// The ConfigMap and key behind `--config-file-path`.
struct Mount<'a> {
    config_map: &'a str,
    key: String,
}

fn mounted(controller: &Controller) -> Option<Mount<'_>> {
    let path = controller.flags.value("config-file-path")?;
    let enclosing = controller.container().volume_mounts().filter_map(|mount| {
        let rest = path.strip_prefix(mount.mount_path().text().trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some((mount, rest))
    });
    let (mount, rest) = enclosing.min_by_key(|(_, rest)| rest.len())?;
    let file = [mount.sub_path().text(), rest]
        .concat()
        .trim_start_matches('/')
        .to_owned();
    let mut volumes = Workload::of(&controller.workload).pod().volumes();
    let volume = volumes.find(|volume| volume.name().value() == mount.name().value())?;
    let key = volume.config_map_key(&file).map_or(file, |key| key.value().printed());
    Some(Mount {
        config_map: volume.config_map_name().as_str()?,
        key,
    })
}

pub fn edit(edit: &mut Edit, file: &ConfFile, options: &Options) -> Result<(), Finding> {
    let at = file.text_field();
    let draft = edit.draft(&file.holder).because("readies gce.conf for this cluster");
    let mut ini = Ini::parse(draft.get(&at).text());
    // Without the key, the stable API is used.
    if ini
        .get("api-endpoint")
        .is_some_and(|endpoint| endpoint.contains("/alpha"))
    {
        ini.remove("api-endpoint");
    }
    let keys = [
        ("project-id", "ingress-gce.project", &options.project),
        ("network-name", "ingress-gce.network", &options.network),
        ("local-zone", "ingress-gce.zone", &options.zone),
    ];
    let mut findings = Vec::new();
    for (key, option, value) in keys {
        if let Some(value) = value {
            ini.set(key, value);
        }
        let problem = match ini.get(key).filter(|value| !value.is_empty()) {
            Some(value) if has_placeholder(value) => {
                format!("{key} is still the placeholder {value}, so every call to GCE fails")
            }
            None => format!("{key} is not set, so off GCE the controller waits for the metadata server for ever"),
            Some(_) => continue,
        };
        findings.push(
            file.incomplete(key, &problem)
                .help(format!("run with {}", Command::set(option, "..."))),
        );
    }
    let is_other = |key: &str| keys.iter().all(|(known, ..)| !known.eq_ignore_ascii_case(key));
    for (key, value) in ini
        .entries()
        .filter(|(key, value)| is_other(key) && has_placeholder(value))
    {
        let problem = format!("{key} is still the placeholder {value}");
        findings.push(file.incomplete(&key, &problem).help("fill it in by hand"));
    }
    if ini.text() != draft.get(&at).text() {
        draft.set(at, ini.text())?;
    }
    findings.into_iter().for_each(|finding| edit.report(finding));
    Ok(())
}
