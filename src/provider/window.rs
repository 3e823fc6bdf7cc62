//! Noticing from the usage that a server drops old messages in silence, as Ollama does past its own window.

/// No server's window is smaller, and a count below it may well be made up.
const SMALLEST_WINDOW: u64 = 1000;
/// Text has about four bytes a token. With more than this, part of it was not counted.
const MOST_BYTES_PER_TOKEN: f64 = 5.0;

/// One request's size, and the server's count of it.
#[derive(Clone, Copy, Debug)]
pub struct RequestSize {
    /// See [`Prompt::began_at`](super::interface::Prompt::began_at).
    pub began_at: Option<u64>,
    /// Its bytes, but for pictures and for the turns with reasoning, which a server may leave out by design.
    pub plain_bytes: u64,
    pub reasoned_bytes: u64,
    pub tokens: u64,
}

#[derive(Debug, Default)]
pub struct WindowWatch {
    /// The highest count of this conversation.
    highest: Option<RequestSize>,
    /// Whether the counts have ever differed. A server that gives a fixed number tells nothing.
    has_varied: bool,
}

impl WindowWatch {
    /// Forgets the counts so far, since later requests take another form.
    pub fn start_over(&mut self) {
        self.highest = None;
    }

    /// Returns the most tokens that the server keeps, if this count shows that it has dropped some.
    pub fn observe(&mut self, now: RequestSize) -> Option<u64> {
        let is_thin = now.plain_bytes as f64 > MOST_BYTES_PER_TOKEN * now.tokens as f64;
        // A message that is too long by itself is cut to the window, or to half of it and two tokens.
        let is_round =
            now.tokens >= 2048 && (now.tokens.is_power_of_two() || (now.tokens - 2).is_power_of_two());
        self.has_varied |= self.highest.is_some_and(|highest| highest.tokens != now.tokens);
        let before =
            self.highest.filter(|highest| now.began_at.is_some() && highest.began_at == now.began_at);
        let Some(highest) = before.filter(|highest| now.tokens <= highest.tokens) else {
            self.highest = Some(now);
            return (is_round && is_thin).then_some(now.tokens);
        };
        // A gateway may pass each request to another server, whose count differs a little.
        let has_grown = now.plain_bytes >= highest.plain_bytes + (highest.plain_bytes / 10).max(2000);
        let is_believed = now.tokens >= SMALLEST_WINDOW && (self.has_varied || is_round);
        let is_explained = highest.reasoned_bytes > 0 && !is_thin;
        (has_grown && is_believed && !is_explained).then_some(highest.tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_count_that_stops_growing_shows_a_smaller_window() {
        type SizesAndTokens<'a> = &'a [(u64, u64)];
        let cases: [(&str, SizesAndTokens, Option<u64>); 8] = [
            ("honest", &[(12_000, 3000), (16_000, 4000), (30_000, 7400)], None),
            ("a fixed number", &[(12_000, 3000), (20_000, 3000), (40_000, 3000)], None),
            ("made up", &[(12_000, 100), (20_000, 120), (40_000, 90)], None),
            ("a gateway's other server", &[(400_000, 100_000), (404_000, 98_000)], None),
            ("blank lines", &[(12_000, 3000), (20_000, 3100)], None),
            ("messages dropped", &[(12_000, 3000), (15_600, 3900), (19_000, 3700)], Some(3900)),
            ("cut at the window", &[(17_000, 4096), (19_500, 4096)], Some(4096)),
            ("cut at once", &[(12_000, 2050)], Some(2050)),
        ];
        for (name, counts, expected) in cases {
            let mut watch = WindowWatch::default();
            let count = |&(plain_bytes, tokens): &(u64, u64)| RequestSize {
                began_at: Some(1),
                plain_bytes,
                reasoned_bytes: 0,
                tokens,
            };
            assert_eq!(counts.iter().find_map(|one| watch.observe(count(one))), expected, "{name}");
        }
    }
}
