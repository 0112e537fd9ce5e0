//! Holds back Ctrl-C and its like while temporary files or programs of lbfix's exist.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use signal_hook::{consts, flag, low_level};

#[cfg(unix)]
const SIGNALS: [c_int; 4] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP, consts::SIGQUIT];
#[cfg(not(unix))]
const SIGNALS: [c_int; 2] = [consts::SIGINT, consts::SIGTERM];

pub struct Interrupt {
    /// The signal that came, or zero.
    signal: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
    /// How many threads have work that a signal must wait for.
    deferrals: Mutex<usize>,
}

impl Interrupt {
    pub fn install() -> Self {
        let interrupt = Self {
            signal: Arc::default(),
            is_released: Arc::new(true.into()),
            deferrals: Mutex::new(0),
        };
        for signal in SIGNALS {
            // Without a handler the signal ends the run as it always does, which is no reason not to go on.
            if flag::register_conditional_default(signal, interrupt.is_released.clone()).is_ok() {
                _ = flag::register_usize(signal, interrupt.signal.clone(), signal as usize);
            }
        }
        // With a handler, a write past `ulimit -f` fails like any other, and does not end the process.
        #[cfg(unix)]
        {
            _ = flag::register(consts::SIGXFSZ, Arc::default());
        }
        interrupt
    }

    /// Runs `work`, during which a signal is only noted.
    pub fn defer<T>(&self, work: impl FnOnce() -> T) -> T {
        self.count(1);
        let result = work();
        self.count(-1);
        result
    }

    fn count(&self, change: isize) {
        let mut deferrals = self.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
        *deferrals = deferrals.saturating_add_signed(change);
        self.is_released.store(*deferrals == 0, Ordering::SeqCst);
    }

    pub fn has_come(&self) -> bool {
        self.signal.load(Ordering::SeqCst) != 0
    }

    /// Ends the process by the signal that was held back, so that a calling shell stops too. It does nothing while
    /// another thread still has to clean up.
    pub fn deliver(&self) {
        let deferrals = self.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
        if *deferrals == 0 && self.has_come() {
            _ = low_level::emulate_default_handler(self.signal.load(Ordering::SeqCst) as c_int);
        }
    }
}
