//! A status line on a terminal, once a run has lasted long enough to need one.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);
const ERASE_LINE: &str = "\r\x1b[2K";

pub struct Progress(Option<(Sender<String>, JoinHandle<()>)>);

impl Progress {
    pub fn start(is_wanted: bool) -> Self {
        if !is_wanted || !io::stderr().is_terminal() || std::env::var_os("TERM").is_some_and(|term| term == "dumb") {
            return Self(None);
        }
        let (sender, stages) = mpsc::channel::<String>();
        let draw = move || {
            // Nothing is shown before the first stage: the program that fills stdin may be using the terminal.
            let Ok(mut stage) = stages.recv() else { return };
            let start = Instant::now();
            let mut next_draw = PATIENCE;
            loop {
                match stages.recv_timeout(REFRESH) {
                    Ok(next) => stage = next,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                if start.elapsed() >= next_draw {
                    next_draw = start.elapsed() + REFRESH;
                    _ = write!(
                        io::stderr(),
                        "{ERASE_LINE}lbfix: {stage} ({:.1} s)",
                        start.elapsed().as_secs_f32()
                    );
                }
            }
            if next_draw > PATIENCE {
                _ = write!(io::stderr(), "{ERASE_LINE}");
            }
        };
        Self(
            std::thread::Builder::new()
                .spawn(draw)
                .ok()
                .map(|thread| (sender, thread)),
        )
    }

    pub fn show(&self, stage: String) {
        if let Some((sender, _)) = &self.0 {
            _ = sender.send(stage);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}
