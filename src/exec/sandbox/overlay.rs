//! Laying shared files under a trial's own directory, so that they cost no copy and no trial can change them.
//!
//! The overlay is mounted in a namespace of its own, just before bubblewrap starts. Bubblewrap's own overlays
//! need a recent version, and sync the whole file system each time a trial ends.

use std::ffi::CString;
use std::io;
use std::path::{Path, PathBuf};

use super::warden::call::checked;
use super::warden::confinement::{Confinement, Ids, map_ids};
use super::warden::message::MappedCommand;
use crate::exec::command::Invocation;
use crate::store::tree;

/// These lie beside the directory. The mount's options name them by relative paths, which need no escaping.
const VIEW: &str = "view";
const STATE: &str = "overlay";

fn beside(invocation: &Invocation, name: &str) -> PathBuf {
    invocation.directory.with_file_name(name)
}

/// Lays `layers`, which are canonical paths, under the directory of `invocation`. The last lies on top.
pub fn lay(invocation: &mut Invocation, layers: &[PathBuf]) -> io::Result<()> {
    for (number, layer) in layers.iter().enumerate() {
        std::os::unix::fs::symlink(layer, beside(invocation, &format!("layer{number}")))?;
    }
    invocation.shared_layers = layers.len();
    std::fs::create_dir(beside(invocation, VIEW))?;
    std::fs::create_dir(beside(invocation, STATE))
}

/// Makes an overlay that has been mounted fit to be mounted again.
pub fn reset(invocation: &Invocation) -> io::Result<()> {
    if invocation.shared_layers == 0 { Ok(()) } else { tree::remove(&beside(invocation, STATE).join("work")) }
}

/// The folder that the command is to see as its own.
pub fn view(invocation: &Invocation) -> PathBuf {
    if invocation.shared_layers == 0 { invocation.directory.clone() } else { beside(invocation, VIEW) }
}

pub struct Mount {
    ids: Ids,
    target: CString,
    options: CString,
}

impl Mount {
    pub fn of(invocation: &Invocation) -> io::Result<Option<Self>> {
        if invocation.shared_layers == 0 {
            return Ok(None);
        }
        let layers: Vec<String> =
            (0..invocation.shared_layers).rev().map(|number| format!("../layer{number}")).collect();
        // Nothing of a trial's directory has to outlast a crash, so it is `volatile` and never synced.
        let options =
            format!("lowerdir={},upperdir=.,workdir=../{STATE},userxattr,volatile", layers.join(":"));
        Ok(Some(Self {
            ids: Ids::current(),
            target: CString::new(Path::new("..").join(VIEW).into_os_string().into_encoded_bytes())?,
            options: CString::new(options)?,
        }))
    }
}

// SAFETY: it makes only system calls.
unsafe impl Confinement for Mount {
    fn confine(&self, _: &MappedCommand) -> io::Result<()> {
        // SAFETY: each pointer is to a string that outlives its call, and ends in NUL.
        unsafe {
            checked(libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS))?;
            map_ids(self.ids, self.ids)?;
            let kind = c"overlay".as_ptr();
            checked(libc::mount(kind, self.target.as_ptr(), kind, 0, self.options.as_ptr().cast())).map(drop)
        }
    }
}
