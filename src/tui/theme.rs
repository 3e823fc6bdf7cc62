//! Colours by what they mean. Each meaning also has a word or a mark.

use ratatui::style::{Color, Style};

use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::snapshot::Phase;

#[derive(Clone, Copy)]
pub struct Theme {
    pub name: &'static str,
    pub base: Style,
    pub muted: Style,
    pub accent: Style,
    pub good: Style,
    pub bad: Style,
    pub caution: Style,
    pub selected: Style,
}

const fn ink(index: u8) -> Style {
    Style::new().fg(Color::Indexed(index))
}

const fn theme(name: &'static str, [paper, text, muted, accent, good, bad, caution, band]: [u8; 8]) -> Theme {
    Theme {
        name,
        base: ink(text).bg(Color::Indexed(paper)),
        muted: ink(muted),
        accent: ink(accent).bold(),
        good: ink(good),
        bad: ink(bad),
        caution: ink(caution),
        selected: Style::new().bg(Color::Indexed(band)).bold(),
    }
}

pub const THEMES: [Theme; 3] = [
    theme("dark", [234, 253, 246, 75, 114, 210, 221, 237]),
    theme("light", [231, 235, 241, 25, 28, 124, 130, 254]),
    Theme {
        selected: ink(16).bg(Color::Indexed(231)).bold(),
        ..theme("high contrast", [16, 231, 231, 51, 46, 213, 226, 16])
    },
];

impl Theme {
    pub fn of_status(&self, status: &ClaimStatus) -> Style {
        match status {
            ClaimStatus::Supported => self.good,
            ClaimStatus::Falsified => self.bad,
            ClaimStatus::Open => self.caution,
            ClaimStatus::Measured | ClaimStatus::Withdrawn | ClaimStatus::Imported(_) => self.muted,
        }
    }

    pub fn of_phase(&self, phase: Phase) -> Style {
        match phase {
            Phase::Completed => self.good,
            Phase::Failed => self.bad,
            Phase::Paused | Phase::Incomplete => self.caution,
            Phase::Running => self.accent,
            _ => self.muted,
        }
    }
}
