//! Passing a program's output on as it comes, as text that cannot act on a terminal.

use std::io::Write;

use crate::base::error::Result;
use crate::base::text::{literal, lossy, without_colours};

/// The longest colour code that is waited for.
const CODE_BYTES: usize = 32;

/// Colours are dropped, and other control codes are spelled out.
#[derive(Default)]
pub struct Relay {
    /// How much of the stream it has been given.
    pub taken: usize,
    /// The start of a character or a code whose end has not come.
    held: Vec<u8>,
    is_raw: bool,
    pub is_mid_line: bool,
}

impl Relay {
    pub fn raw(is_raw: bool) -> Self {
        Self { is_raw, ..Self::default() }
    }

    pub fn pass(&mut self, news: &[u8], out: &mut impl Write) -> Result<()> {
        self.taken += news.len();
        self.held.extend(news);
        let tail = self.held.len().saturating_sub(CODE_BYTES);
        let code = self.held[tail..].iter().rposition(|byte| *byte == 0x1b).map(|at| tail + at);
        let open_code = code.filter(|at| !self.held[*at..].iter().any(u8::is_ascii_alphabetic));
        let open_character = self.held[tail..].utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        self.write(open_code.unwrap_or(self.held.len() - open_character), out)
    }

    pub fn finish(&mut self, out: &mut impl Write) -> Result<()> {
        self.write(self.held.len(), out)
    }

    fn write(&mut self, length: usize, out: &mut impl Write) -> Result<()> {
        let bytes: Vec<u8> = self.held.drain(..length).collect();
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |last| *last != b'\n');
        if self.is_raw {
            return Ok(out.write_all(&bytes).and_then(|()| out.flush())?);
        }
        let plain = without_colours(&bytes);
        let mut text = String::with_capacity(plain.len());
        for piece in lossy(&plain).split_inclusive(['\n', '\r', '\t']) {
            let words = piece.trim_end_matches(['\n', '\r', '\t']);
            text.extend([&literal(words), &piece[words.len()..]]);
        }
        Ok(out.write_all(text.as_bytes()).and_then(|()| out.flush())?)
    }
}
