//! The time from a key to the first bytes of the dashboard's answer, through a real terminal device.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Instant;

use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::{Winsize, openpty};

use crate::measure::{Result, inquest, median, report};
use crate::records;

/// Each of these changes the screen: moves, a claim, the ledger, the inspector, the palette and the help.
const KEYS: &str = "jjk\rvjjk\ri\t\t\t\x10c99\r?gr";

/// Reads what arrives within `patience` milliseconds, and says whether anything did.
fn hears(mut terminal: &File, patience: u16) -> Result<bool> {
    Ok(poll(&mut [PollFd::new(terminal.as_fd(), PollFlags::POLLIN)], patience)? > 0
        && terminal.read(&mut [0; 16384])? > 0)
}

pub fn run(dir: &Path) -> Result<()> {
    records::paused(dir, "run", 100_000, 1000)?;
    let pty = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None)?;
    let mut child = inquest(dir, &["tui", "run"]).stdin(pty.slave.try_clone()?).stdout(pty.slave).spawn()?;
    let (mut terminal, mut times) = (File::from(pty.master), Vec::new());
    while hears(&terminal, 2000)? {}
    for key in KEYS.repeat(5).bytes() {
        let start = Instant::now();
        terminal.write_all(&[key])?;
        hears(&terminal, 5000)?;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
        while hears(&terminal, 100)? {}
    }
    terminal.write_all(b"q")?;
    child.wait()?;
    let worst = times.iter().copied().fold(0.0, f64::max);
    let measured =
        format!("the slowest of {} keys {worst:.1} ms, median {:.1} ms", times.len(), median(times));
    report("dashboard, 100,000 rows and 1,000 claims", &measured, "50 ms", worst <= 50.0);
    Ok(())
}
