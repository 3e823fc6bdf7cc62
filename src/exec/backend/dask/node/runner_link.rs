//! A node's way back to its runner: replies, and asking for files.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};

use crate::base::error::Result;
use crate::base::limits::dask::SILENCE;
use crate::base::sync::locked;
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::frames;
use crate::exec::backend::dask::messages::{Notice, Want};
use crate::exec::backend::dask::transfer::Piece;
use crate::exec::command::Control;
use crate::process::clock::{TICK, awake};

pub struct RunnerLink {
    out: Mutex<File>,
    wants: Mutex<HashMap<u64, Sender<Result<Vec<u8>>>>>,
    last_want: AtomicU64,
}

impl RunnerLink {
    pub fn new(out: File) -> Self {
        Self { out: Mutex::new(out), wants: Mutex::default(), last_want: AtomicU64::new(0) }
    }

    /// If the worker has gone, the end of stdin says so.
    pub fn send(&self, id: u64, body: &[u8]) {
        let _ = frames::write(&mut *locked(&self.out), id, body);
    }

    pub fn tell(&self, notice: &Notice) -> Result<()> {
        frames::pack(notice, &[]).map(|body| self.send(frames::UNASKED, &body))
    }

    pub fn fetch(&self, pieces: Vec<Piece>, control: &Control) -> Result<Vec<u8>> {
        let number = self.last_want.fetch_add(1, Ordering::Relaxed);
        let (sender, supplied) = channel();
        locked(&self.wants).insert(number, sender);
        self.tell(&Notice::Want(Want { number, pieces }))?;
        let start = awake();
        let bytes = loop {
            match supplied.recv_timeout(TICK) {
                Ok(bytes) => break bytes,
                Err(RecvTimeoutError::Timeout) if !control.is_stopped() && awake() - start < SILENCE => {}
                Err(_) => break Err(failure("the files that it asked for have not come")),
            }
        };
        locked(&self.wants).remove(&number);
        bytes
    }

    pub fn supply(&self, number: u64, bytes: Result<Vec<u8>>) {
        locked(&self.wants).get(&number).map(|waiting| waiting.send(bytes));
    }
}
