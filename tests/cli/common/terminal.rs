//! A pseudo-terminal of 80 by 24 cells in which the program runs, and what a user would see in it.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{Termios, tcgetattr};

use super::{INQUEST, Lab, Spawned, until};

/// The dashboard ends each frame by hiding the cursor.
const END_OF_FRAME: &[u8] = b"\x1b[?25l";

pub struct Seen {
    pub bytes: Vec<u8>,
    /// The latest whole frame, so that no test sees half of one.
    pub frame: vt100::Screen,
    pub parser: vt100::Parser,
}

pub struct Terminal {
    pub process: Spawned,
    keyboard: File,
    device: File,
    modes: Termios,
    seen: Arc<Mutex<Seen>>,
}

/// The user's end of a new terminal, and the program's.
pub fn pair() -> (File, File) {
    let pty = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    // Unlike the originals, clones are not inherited by children.
    [pty.master, pty.slave].map(|end| File::from(end.try_clone().unwrap())).into()
}

impl Terminal {
    pub fn open(lab: &Lab, arguments: &[&str]) -> Self {
        let (keyboard, device) = pair();
        let modes = tcgetattr(&device).unwrap();
        let end = || device.try_clone().unwrap();
        // Without a session of its own, the program would measure the terminal that runs the tests.
        let mut command = lab.program("setsid");
        command.args(["--ctty", INQUEST]).args(arguments);
        command.env("TERM", "xterm-256color").stdin(end()).stdout(end()).stderr(end());
        let parser = vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0);
        let seen = Arc::new(Mutex::new(Seen { bytes: Vec::new(), frame: parser.screen().clone(), parser }));
        let (shared, mut output) = (Arc::clone(&seen), keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut seen = shared.lock().unwrap();
                for byte in &buffer[..count] {
                    seen.bytes.push(*byte);
                    seen.parser.process(&[*byte]);
                    if seen.bytes.ends_with(END_OF_FRAME) {
                        seen.frame = seen.parser.screen().clone();
                    }
                }
            }
        });
        Self { process: Spawned(command.spawn().unwrap()), keyboard, device, modes, seen }
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    pub fn text(&self) -> String {
        self.seen().frame.rows(0, 80).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&self, text: &str) -> &Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Waits for a frame that holds `wanted`, and returns it.
    #[track_caller]
    pub fn shows(&self, wanted: &str) -> String {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let text = self.text();
            if text.contains(wanted) {
                return text;
            }
            assert!(Instant::now() < deadline, "no {wanted:?} in\n{text}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Does `action`, and waits for one more frame.
    #[track_caller]
    pub fn redraws(&self, action: impl FnOnce()) {
        let before = self.seen().bytes.len();
        action();
        until("a frame", || self.seen().bytes[before..].ends_with(END_OF_FRAME));
    }

    /// Changes the size that the program is told. The emulated screen keeps its own.
    pub fn resize(&self, columns: u16, rows: u16) {
        let mut stty = Command::new("stty");
        stty.args(["cols", &columns.to_string(), "rows", &rows.to_string()]);
        assert!(stty.stdin(self.device.try_clone().unwrap()).status().unwrap().success());
    }

    /// Whether the modes, the main screen, the cursor and pasting are as a shell expects them.
    pub fn is_restored(&self) -> bool {
        let seen = self.seen();
        let screen = seen.parser.screen();
        !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
            && tcgetattr(&self.device).unwrap() == self.modes
    }
}
