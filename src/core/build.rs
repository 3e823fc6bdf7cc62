//! Names the code that the saved state depends on, so that a build trusts only its own checkpoints.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

const FOLDERS: [&str; 5] = ["base", "evidence", "rules", "ledger", "format"];

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        return std::fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut inner = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    inner.sort();
    inner.iter().try_for_each(|path| hash(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        hash(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=INQUEST_STATE_CODE={:016x}", hasher.finish());
    Ok(())
}
