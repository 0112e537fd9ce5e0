//! Holds back Ctrl-C and its like while temporary files exist.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: [c_int; 3] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: [c_int; 2] = [consts::SIGINT, consts::SIGTERM];

#[derive(Default)]
pub struct Interrupt {
    /// The signal that came, or zero.
    signal: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
}

impl Interrupt {
    /// Runs `work`, during which a signal is only noted.
    pub fn defer<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_released.store(false, Ordering::SeqCst);
        for signal in SIGNALS {
            // Without a handler the signal ends the run as it always does, which is no reason not to write.
            if flag::register_conditional_default(signal, self.is_released.clone()).is_ok() {
                _ = flag::register_usize(signal, self.signal.clone(), signal as usize);
            }
        }
        let result = work();
        self.is_released.store(true, Ordering::SeqCst);
        result
    }

    pub fn has_come(&self) -> bool {
        self.signal.load(Ordering::SeqCst) != 0
    }

    /// Ends the process by the signal that was held back, if any, so that a calling shell stops too.
    pub fn deliver(&self) {
        if self.has_come() {
            _ = low_level::emulate_default_handler(self.signal.load(Ordering::SeqCst) as c_int);
        }
    }
}
