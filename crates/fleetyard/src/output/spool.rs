//! Output that never waits for its reader. A thread writes it, and what does not fit meanwhile is dropped.

use std::{
    collections::VecDeque,
    io::{self, Write},
    sync::Once,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

const BACKLOG_BYTES: usize = 256 << 10;

pub static STDOUT: Spool = Spool::new(|line| io::stdout().write_all(line));
pub static STDERR: Spool = Spool::new(|line| anstream::stderr().write_all(line));

pub struct Spool {
    write: fn(&[u8]) -> io::Result<()>,
    state: Mutex<State>,
    changed: Condvar,
    /// Most sidecars never say anything, and are spared the thread.
    writer: Once,
}

struct State {
    lines: VecDeque<Vec<u8>>,
    /// This counts the waiting lines, and the one that is being written.
    bytes: usize,
    dropped: u64,
    /// Whether someone has waited in vain since the backlog was last empty.
    is_stalled: bool,
}

impl Spool {
    const fn new(write: fn(&[u8]) -> io::Result<()>) -> Self {
        let state = State {
            lines: VecDeque::new(),
            bytes: 0,
            dropped: 0,
            is_stalled: false,
        };
        Self {
            write,
            state: Mutex::new(state),
            changed: Condvar::new(),
            writer: Once::new(),
        }
    }

    pub fn push(&'static self, line: Vec<u8>) {
        self.writer
            .call_once(|| drop(std::thread::Builder::new().spawn(|| self.keep_writing())));
        let mut state = self.state.lock();
        if state.bytes > BACKLOG_BYTES {
            state.dropped += 1;
        } else {
            state.bytes += line.len();
            state.lines.push_back(line);
            self.changed.notify_all();
        }
    }

    /// Waits for the backlog to be written, unless the reader is known to have stalled.
    pub fn settle(&self, timeout: Duration) {
        let mut state = self.state.lock();
        let is_worth_waiting = |state: &mut State| state.bytes > 0 && !state.is_stalled;
        self.changed
            .wait_while_for(&mut state, is_worth_waiting, timeout);
        state.is_stalled = state.bytes > 0;
    }

    pub fn dropped(&self) -> u64 {
        self.state.lock().dropped
    }

    fn keep_writing(&self) {
        let mut reported = 0;
        loop {
            let mut state = self.state.lock();
            self.changed
                .wait_while(&mut state, |state| state.lines.is_empty());
            let line = state.lines.pop_front().unwrap_or_default();
            drop(state);
            (self.write)(&line).ok();

            let mut state = self.state.lock();
            state.bytes -= line.len();
            if state.bytes == 0 {
                state.is_stalled = false;
                let news = state.dropped - std::mem::replace(&mut reported, state.dropped);
                drop(state);
                self.changed.notify_all();
                if news > 0 {
                    tracing::warn!("dropped {news} line(s) of output that nobody was reading");
                }
            }
        }
    }
}

/// Lets the log write to a spool. The log writes each line with one call.
pub struct Writer(pub &'static Spool);

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.push(line.into());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
