//! The command: reads and writes files and streams, and picks the exit code.

mod against;
mod chart_files;
mod cli;
mod found_config;
mod interrupt;
mod limited;
mod listing;
mod probe;
mod progress;
mod read;
mod render;
mod replace;
mod report_file;
mod repository;
mod sources;
mod supervise;
mod walk;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{ColorChoice, CommandFactory};
use cli::Cli;
use interrupt::Interrupt;
use lbfix::{Format, Outcome, Renderer, Settings, View};
use progress::Progress;
use read::InputReader;
use render::Programs;
use report_file::STDOUT;
use sources::Sources;

/// A run makes millions of small allocations on several threads, where the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::from_environment().unwrap_or_else(|error| {
        if error.use_stderr() {
            report_file::save_usage_error(&error);
        }
        error.exit()
    });
    if let Some(help) = help(&cli) {
        return match print(help.as_bytes()) {
            Err(error) if !is_closed_pipe(&error) => Cli::command().error(ErrorKind::Io, error).exit(),
            _ => ExitCode::SUCCESS,
        };
    }

    let progress = Progress::start(!cli.quiet);
    let sources = Sources::new(cli.write);
    let interrupt = Interrupt::install();
    let programs = cli.render.then(|| Programs::find(&progress, &interrupt));
    let settings = cli.settings();
    let mut reader = InputReader::new(&progress, &sources);
    let renderer = programs.as_ref().map(|programs| programs as &dyn Renderer);
    let mut outcome = match &cli.against {
        Some(old) => {
            let run = |path: PathBuf, settings: &Settings| {
                InputReader::new(&progress, &sources).run(&[path], settings, cli.finds_config(), renderer)
            };
            against::compare([old, &cli.paths[0]], &settings, run)
                .unwrap_or_else(|error| Cli::command().error(ErrorKind::Io, error).exit())
        }
        None => reader.run(&cli.paths, &settings, cli.finds_config(), renderer),
    };
    probe::run(&cli.probe, &mut outcome, &progress, cli.quiet);

    // The report goes first: if it cannot be written the run fails, and a failed run writes nothing.
    save_report(&mut outcome, &sources);
    let exit_code = outcome.exit_code();
    if cli.write {
        let files = outcome
            .changed_files()
            .map(|(name, bytes)| (reader.path_of(name), bytes))
            .collect();
        if let Err(failure) = interrupt.defer(|| replace::all(&files, &sources, &interrupt, &progress)) {
            outcome.fail(&failure.message, &failure.help);
        }
        // One that cannot be deleted does no harm.
        outcome
            .emptied_files()
            .for_each(|name| _ = std::fs::remove_file(reader.path_of(name)));
    }
    drop(progress);
    if let Err(error) = print_result(&cli, &outcome) {
        if is_closed_pipe(&error) {
            return ExitCode::from(outcome.exit_code());
        }
        outcome.fail(
            &format!("cannot write to stdout: {error}"),
            "the output is incomplete; do not use it",
        );
    }
    if outcome.exit_code() != exit_code {
        save_report(&mut outcome, &sources);
    }
    show_report(&cli, &outcome);
    interrupt.deliver();

    let exit_code = outcome.exit_code();
    // Freeing a large stream piece by piece takes longer than printing it.
    std::mem::forget(outcome);
    ExitCode::from(exit_code)
}

fn help(cli: &Cli) -> Option<String> {
    if let Some(name) = &cli.explain {
        return Some(
            lbfix::explain(name).unwrap_or_else(|error| Cli::command().error(ErrorKind::InvalidValue, error).exit()),
        );
    }
    if let Some(shell) = cli.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "lbfix", &mut script);
        return Some(String::from_utf8_lossy(&script).into_owned());
    }
    let waits_for_typing = cli.paths.is_empty() && io::stdin().is_terminal();
    (cli.list.then(lbfix::list))
        .or_else(|| cli.schema.then(lbfix::json_schema))
        .or_else(|| waits_for_typing.then(|| Cli::command().render_help().to_string()))
}

fn print_result(cli: &Cli, outcome: &Outcome) -> io::Result<()> {
    let mut view = View::default();
    view.color = has_color(cli, &io::stdout());
    view.format = outcome.report_format();
    if outcome.report_file().is_some_and(|path| path == STDOUT) {
        return print(outcome.report(view).as_bytes());
    }
    view.brief = !cli.verbose;
    if let Some(text) = outcome.trace(view).or_else(|| outcome.routes(view)) {
        return print(text.as_bytes());
    }
    // A host takes empty output as "delete everything", so even a check passes a pipe through.
    let is_pipe = cli.reads_stdin() && !io::stdout().is_terminal();
    match (cli.diff, cli.write) {
        (true, _) => print(&outcome.patch()),
        (_, false) if !outcome.is_check() || is_pipe => print_manifests(outcome),
        _ => Ok(()),
    }
}

fn print_manifests(outcome: &Outcome) -> io::Result<()> {
    // Helm 4 fails on blank output, even for a chart that renders nothing. An empty document passes.
    let is_plugin = std::env::var_os("HELM_PLUGIN_NAME").is_some_and(|name| name == "lbfix");
    if is_plugin && outcome.exit_code() == 0 && outcome.manifests().trim_ascii().is_empty() {
        return print(b"---\n");
    }
    let mut stdout = io::BufWriter::with_capacity(64 << 10, io::stdout().lock());
    outcome.write_manifests(&mut stdout).and_then(|()| stdout.flush())
}

fn print(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// A reader that has gone away, such as `head`, ends the run quietly.
fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn save_report(outcome: &mut Outcome, sources: &Sources) {
    let Some(path) = outcome.report_file().filter(|path| *path != STDOUT) else {
        return;
    };
    let mut view = View::default();
    view.format = outcome.report_format();
    if let Err(error) = report_file::save(path, |file| outcome.write_report(view, file), sources) {
        let message = format!("cannot write the report to {}: {error}", path.display());
        outcome.fail(&message, "give the report a file of its own, in a writable folder");
    }
}

/// Beside a report file, stderr still gets the warnings and errors.
fn show_report(cli: &Cli, outcome: &Outcome) {
    let mut view = View::default();
    match outcome.report_file() {
        // On a terminal it would all stand twice.
        Some(path) if path == STDOUT && io::stdout().is_terminal() => return,
        Some(_) => view.quiet = true,
        None => (view.format, view.quiet) = (outcome.report_format(), cli.quiet),
    }
    view.brief = !cli.verbose;
    view.quiet |= cli.trace.is_some() || cli.probe.proxies.is_some();
    if cli.only_looks() {
        // The format is that of what stdout gets.
        view.format = Format::Text;
    }
    view.color = has_color(cli, &io::stderr());
    // There is nowhere left to report a failure to write to stderr.
    _ = io::stderr().write_all(outcome.report(view).as_bytes());
}

fn has_color(cli: &Cli, stream: &impl anstream::stream::RawStream) -> bool {
    match cli.color {
        ColorChoice::Auto => anstream::AutoStream::choice(stream) != anstream::ColorChoice::Never,
        choice => choice == ColorChoice::Always,
    }
}
