//! Moving files by their digests, in messages of a bounded size, in either direction.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result};
use crate::base::limits::dask::{MESSAGE_BYTES, MESSAGE_FILES};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Piece {
    digest: Digest,
    offset: u64,
    bytes: u64,
}

/// The pieces of each message. `sizes` are those of the files.
fn messages(sizes: &BTreeMap<Digest, u64>) -> Vec<Vec<Piece>> {
    let mut messages: Vec<Vec<Piece>> = Vec::new();
    let mut room = 0;
    for (digest, size) in sizes {
        for offset in (0..(*size).max(1)).step_by(MESSAGE_BYTES as usize) {
            let piece = Piece { digest: *digest, offset, bytes: (size - offset).min(MESSAGE_BYTES) };
            match messages.last_mut().filter(|last| piece.bytes <= room && last.len() < MESSAGE_FILES) {
                Some(last) => last.push(piece),
                None => {
                    messages.push(vec![piece]);
                    room = MESSAGE_BYTES;
                }
            }
            room -= piece.bytes;
        }
    }
    messages
}

/// The bytes of `pieces`, one after another. `locate` says where each file is.
pub fn read(pieces: &[Piece], locate: impl Fn(Digest) -> PathBuf) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for piece in pieces {
        let start = bytes.len();
        if piece.bytes > MESSAGE_BYTES - start as u64 {
            return Err(Error::damaged("more was asked for than one message holds"));
        }
        bytes.resize(start + piece.bytes as usize, 0);
        let path = locate(piece.digest);
        File::open(&path)
            .and_then(|file| file.read_exact_at(&mut bytes[start..], piece.offset))
            .cannot("read", &path)?;
    }
    Ok(bytes)
}

/// Gets the files of `sizes` through `ask`. Each comes to lie in `folder` under its digest, once it is seen to have that.
pub fn receive(
    sizes: &BTreeMap<Digest, u64>,
    folder: &Path,
    mut ask: impl FnMut(Vec<Piece>) -> Result<Vec<u8>>,
) -> Result<()> {
    for pieces in messages(sizes) {
        let bytes = ask(pieces.clone())?;
        let mut rest = &bytes[..];
        for piece in pieces {
            let garbled =
                || Error::damaged(format!("the file {} has changed on its way", piece.digest.short()));
            let own = rest.split_off(..piece.bytes as usize).ok_or_else(garbled)?;
            let target = folder.join(piece.digest.to_string());
            let draft = target.with_extension("draft");
            let file = if piece.offset == 0 {
                File::create(&draft)
            } else {
                File::options().append(true).open(&draft)
            };
            file.and_then(|mut file| file.write_all(own)).cannot("write", &draft)?;
            if sizes.get(&piece.digest) == Some(&(piece.offset + piece.bytes)) {
                if Digest::of_file(&draft).cannot("read", &draft)?.0 != piece.digest {
                    return Err(garbled());
                }
                fs::rename(&draft, &target).cannot("write", &target)?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_of_any_size_arrive_in_few_bounded_messages_and_a_changed_one_does_not() {
        let [from, to] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let large = [0, MESSAGE_BYTES, 2 * MESSAGE_BYTES + 1].map(|size| vec![7; size as usize]);
        let contents = (0..1200).map(|number: u32| number.to_string().into_bytes()).chain(large);
        let locate = |digest: Digest| from.path().join(digest.to_string());
        let mut sizes = BTreeMap::new();
        for content in contents {
            fs::write(locate(Digest::of(&content)), &content).unwrap();
            sizes.insert(Digest::of(&content), content.len() as u64);
        }
        assert!(messages(&sizes).len() <= 9);
        receive(&sizes, to.path(), |pieces| read(&pieces, locate)).unwrap();
        for (digest, size) in &sizes {
            assert_eq!(Digest::of_file(&to.path().join(digest.to_string())).unwrap(), (*digest, *size));
        }

        let one = BTreeMap::from([(Digest::of("new"), 3)]);
        for wrong in ["old", "ne"] {
            let error = receive(&one, to.path(), |_| Ok(wrong.into())).unwrap_err();
            assert!(error.to_string().contains("has changed on its way"));
            assert!(!to.path().join(Digest::of("new").to_string()).exists());
        }
    }
}
