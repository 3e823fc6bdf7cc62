//! SHA-256 digests, and the numbers that are drawn from them.

use std::fmt;
use std::io::{self, Read};
use std::str::FromStr;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A SHA-256 digest, written in hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

/// Random `bits` as a number from 0 to just under 1.
pub fn share_of_bits(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_parts(&[bytes.as_ref()])
    }

    fn of_parts(parts: &[&[u8]]) -> Self {
        let mut hasher = Context::new(&SHA256);
        parts.iter().for_each(|part| hasher.update(part));
        Self::finish(hasher)
    }

    fn finish(hasher: Context) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(hasher.finish().as_ref());
        Self(bytes)
    }

    /// The digest of a value's compact JSON. Maps are ordered, so equal values give equal digests.
    pub fn of_json(value: &impl Serialize) -> Self {
        // Serialising to memory fails only for maps with keys that are not text, and there are none.
        Self::of(serde_json::to_vec(value).unwrap_or_default())
    }

    /// Hashes a stream, shows each chunk to `each`, and returns the digest and the length.
    pub fn of_stream(
        mut reader: impl Read,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<(Self, u64)> {
        let mut hasher = Context::new(&SHA256);
        let mut length = 0;
        let mut buffer = vec![0; 32 * 1024];
        loop {
            let count = reader.read(&mut buffer)?;
            if count == 0 {
                return Ok((Self::finish(hasher), length));
            }
            hasher.update(&buffer[..count]);
            each(&buffer[..count])?;
            length += count as u64;
        }
    }

    pub fn of_file(path: &std::path::Path) -> io::Result<(Self, u64)> {
        Self::of_stream(std::fs::File::open(path)?, |_| Ok(()))
    }

    /// Fresh entropy from the operating system.
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(bytes))
    }

    /// The `index`-th number of the stream `label` that this digest seeds.
    pub fn draw(&self, label: &str, index: u64) -> u64 {
        let hash = Self::of_parts(&[&self.0, label.as_bytes(), &index.to_be_bytes()]);
        hash.0.iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte))
    }

    /// The same, as a number from 0 to just under 1.
    pub fn draw_share(&self, label: &str, index: u64) -> f64 {
        share_of_bits(self.draw(label, index))
    }

    /// The first twelve hex digits, for people.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }

    /// The hex form, without an allocation.
    pub fn hex(&self) -> [u8; 64] {
        let mut digits = [0; 64];
        // It fails only for a buffer of another length.
        let _ = hex::encode_to_slice(self.0, &mut digits);
        digits
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.hex()))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map_err(|_| "a SHA-256 digest is 64 hex digits")?;
        Ok(Self(bytes))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Digest {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Digest".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "pattern": "^[0-9a-f]{64}$"})
    }
}
