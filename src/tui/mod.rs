//! The dashboard. Its own thread only takes updates and draws; every read and command runs on another.

mod actions;
mod app;
mod background;
mod command;
mod detail;
mod feed;
mod form;
mod keys;
mod launch;
mod leaderboard;
mod output;
mod output_feed;
mod palette;
mod screens;
mod theme;

use std::io::{IsTerminal, stdout};
use std::path::Path;
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use self::app::App;
use self::background::Background;
use crate::base::error::{Result, refuse};
use crate::process::interrupt::Interrupt;
use crate::runner::services::Services;

/// How often a quiet dashboard looks for a signal.
const SIGNAL_POLL: Duration = Duration::from_millis(200);
const QUEUED_UPDATES: usize = 256;

/// Gives the terminal back when it is dropped, also while a panic unwinds.
struct TerminalGuard;

impl TerminalGuard {
    fn take() -> Result<Self> {
        let guard = Self;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(Self);
            report(panic);
        }));
        crossterm::terminal::enable_raw_mode()?;
        crossterm::execute!(stdout(), crossterm::terminal::EnterAlternateScreen, EnableBracketedPaste)?;
        Ok(guard)
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        let _ = crossterm::terminal::disable_raw_mode();
        let _ = crossterm::execute!(
            stdout(),
            DisableBracketedPaste,
            crossterm::terminal::LeaveAlternateScreen,
            crossterm::cursor::Show
        );
    }
}

/// Shows the campaigns below `root`, or opens it if it is one.
pub fn run(root: &Path, services: Services) -> Result<()> {
    if !stdout().is_terminal() || !std::io::stdin().is_terminal() {
        refuse!("the dashboard needs a terminal", "use `ssh -t`, or `inquest status` and `inquest watch`");
    }
    let interrupt = Interrupt::from_signals()?;
    let (sender, updates) = sync_channel(QUEUED_UPDATES);
    let background = Background::new(sender, services, |app: &mut App, text| app.notice = Some(text))?;
    let mut app = App::new(root, background.clone());
    let _guard = TerminalGuard::take()?;
    // Its own drop would panic on a terminal that has hung up.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?);
    background.spawn(|background| while background.send(read_input()) {});
    loop {
        terminal.draw(|frame| screens::draw(frame, &mut app))?;
        let first = loop {
            match updates.recv_timeout(SIGNAL_POLL) {
                _ if interrupt.pending().is_some() => return Ok(()),
                Ok(update) => break update,
                // A terminal can hang up with no signal, and the reader of keys never learns of it.
                Err(_) if !std::io::stdin().is_terminal() => return Ok(()),
                Err(_) => {}
            }
        };
        std::iter::once(first)
            .chain(updates.try_iter().take(QUEUED_UPDATES))
            .for_each(|update| update(&mut app));
        if app.is_leaving {
            return Ok(());
        }
    }
}

fn read_input() -> impl FnOnce(&mut App) + Send {
    let event = event::read();
    move |app| match event {
        Ok(Event::Key(key)) if key.kind != KeyEventKind::Release => app.press(key),
        Ok(Event::Paste(text)) => app.paste(&text),
        Ok(_) => {}
        Err(_) => app.is_leaving = true,
    }
}
