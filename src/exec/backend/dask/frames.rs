//! How messages are written to the pipes of the bridge and of a node.
//!
//! A frame is an id, a length and so many bytes. Those are a line of JSON, and then whatever goes with it.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::Result;

/// The id of a frame that answers none.
pub const UNASKED: u64 = 0;

pub fn read(stream: &mut impl Read) -> io::Result<(u64, Vec<u8>)> {
    let mut head = [[0; 8]; 2];
    stream.read_exact(head.as_flattened_mut())?;
    let [id, length] = head.map(u64::from_le_bytes);
    let mut body = Vec::new();
    match stream.take(length).read_to_end(&mut body)? as u64 == length {
        true => Ok((id, body)),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

pub fn write(stream: &mut impl Write, id: u64, body: &[u8]) -> io::Result<()> {
    stream.write_all(&[&id.to_le_bytes(), &(body.len() as u64).to_le_bytes(), body].concat())?;
    stream.flush()
}

pub fn pack(line: &impl Serialize, rest: &[u8]) -> Result<Vec<u8>> {
    let mut body = serde_json::to_vec(line)?;
    body.push(b'\n');
    body.extend_from_slice(rest);
    Ok(body)
}

pub fn unpack<T: DeserializeOwned>(mut body: Vec<u8>) -> Result<(T, Vec<u8>)> {
    let rest = body.split_off(memchr::memchr(b'\n', &body).map_or(body.len(), |end| end + 1));
    Ok((serde_json::from_slice(&body)?, rest))
}
