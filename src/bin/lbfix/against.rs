//! Runs lbfix on two states of the manifests, each from its own checkout.

use std::path::{Path, PathBuf};
use std::{env, fs, io, path};

use lbfix::{Outcome, Settings};

/// The outcome is that of the new state, compared with the old.
pub fn compare(
    states: [&PathBuf; 2],
    settings: &Settings,
    run: impl Fn(PathBuf, &Settings) -> Outcome,
) -> io::Result<Outcome> {
    if let [Ok(old), Ok(new)] = states.map(fs::canonicalize)
        && old != new
        && (old.starts_with(&new) || new.starts_with(&old))
    {
        return Err(io::Error::other(
            "one state lies inside the other, and would be read as a part of it; put them side by side, as `git worktree add ../main main` does",
        ));
    }
    let home = env::current_dir()?;
    let run_in = |(checkout, path): (PathBuf, PathBuf)| {
        let settings = for_checkout(settings, &checkout)?;
        env::set_current_dir(&checkout)?;
        let outcome = run(path, &settings);
        env::set_current_dir(&home).map(|()| outcome)
    };
    let [old, new] = checkouts(states);
    let old = run_in(old)?;
    let mut new = run_in(new)?;
    new.compare_with(old);
    Ok(new)
}

/// For each state, the working folder and the path from there. The paths of a config start at the working folder, and
/// must not lead from one state into the other. So `base/k8s` and `k8s` are both `k8s`, from `base` and from here.
fn checkouts(states: [&PathBuf; 2]) -> [(PathBuf, PathBuf); 2] {
    if !states.iter().all(|state| state.is_dir()) {
        return states.map(|state| match state.is_dir() {
            true => (state.clone(), ".".into()),
            false => (".".into(), state.clone()),
        });
    }
    let [old, new] = states.map(|state| state.components().rev());
    let is_shared = |(a, b): &(path::Component, path::Component)| a == b && matches!(a, path::Component::Normal(_));
    let shared = old.zip(new).take_while(is_shared).count();
    states.map(|state| {
        let checkout = state.ancestors().nth(shared).unwrap_or(state);
        let inside = state.strip_prefix(checkout).unwrap_or(state);
        (Path::new(".").join(checkout), Path::new(".").join(inside))
    })
}

/// Both states get the same config and charts. A values file is each checkout's own, if it has one.
fn for_checkout(settings: &Settings, checkout: &Path) -> io::Result<Settings> {
    let mut own = settings.clone();
    let shared = own
        .values
        .iter_mut()
        .filter(|file| !fs::exists(checkout.join(file)).unwrap_or(false));
    for file in own.config.iter_mut().chain(&mut own.charts).chain(shared) {
        *file = path::absolute(&file)?;
    }
    Ok(own)
}
