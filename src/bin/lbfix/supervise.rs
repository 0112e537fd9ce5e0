//! Runs a program within limits of time and size, and ends it when lbfix is told to end.

use std::fs::File;
use std::io::{self, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::interrupt::Interrupt;
use crate::limited::read_stream;

const MOST_SECONDS: u64 = 60;
const MOST_OUTPUT: usize = 64 << 20;
const PAUSE: Duration = Duration::from_millis(2);

/// Its stdout, or its stderr if it fails.
pub fn run(command: &mut Command, interrupt: &Interrupt) -> io::Result<Result<Vec<u8>, String>> {
    // These files have no names, and unlike pipes they need no thread to drain them.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.spawn()?;
    #[cfg(target_os = "linux")]
    limit_resources(&child);
    let status = wait(&mut child, [&stdout, &stderr], interrupt).inspect_err(|_| end(&mut child))?;
    if status.success() {
        return Ok(Ok(contents(stdout)?));
    }
    Ok(Err(String::from_utf8_lossy(&contents(stderr)?).into_owned()))
}

fn wait(child: &mut Child, outputs: [&File; 2], interrupt: &Interrupt) -> io::Result<ExitStatus> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if interrupt.has_come() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if outputs[0].metadata()?.len() + outputs[1].metadata()?.len() > MOST_OUTPUT as u64 {
            let problem = format!("it prints more than the limit of {} MiB", MOST_OUTPUT >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        if let Some(status) = status {
            return Ok(status);
        }
        if start.elapsed().as_secs() >= MOST_SECONDS {
            let problem = format!("it takes longer than the limit of {MOST_SECONDS} seconds");
            return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
        }
        std::thread::sleep(PAUSE);
    }
}

/// The program may be a script that has started the real one, so its whole group goes.
fn end(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    _ = child.kill();
    _ = child.wait();
}

/// Helm holds all its output before it prints any. The limit on the processor ends a program that has outlived lbfix.
#[cfg(target_os = "linux")]
fn limit_resources(child: &Child) {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    const MOST_MEMORY: u64 = 2 << 30;
    for (resource, most) in [(Resource::Data, MOST_MEMORY), (Resource::Cpu, 5 * MOST_SECONDS)] {
        let most = Some(
            getrlimit(resource)
                .current
                .map_or(most, |inherited| inherited.min(most)),
        );
        // It fails if the program has ended already.
        _ = prlimit(
            Some(Pid::from_child(child)),
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        );
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    file.rewind()?;
    read_stream(file, 0, MOST_OUTPUT)
}
