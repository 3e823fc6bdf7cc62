//! The paths that an experiment may read, which are the same in both sandboxes.

use std::path::{Path, PathBuf};

use crate::exec::command::Setting;

/// The system's programs and libraries.
pub const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/lib32", "/nix/store", "/gnu/store"];

/// What programs need from `/etc`. The rest of it can hold secrets.
const CONFIGURATION: [&str; 3] = ["/etc/ld.so.cache", "/etc/alternatives", "/etc/passwd"];

pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

/// Every readable path, with the hidden ones cut out.
pub fn readable(setting: &Setting) -> Vec<PathBuf> {
    // A device's driver finds it through these.
    let drivers = ["/sys/bus", "/sys/class", "/sys/dev", "/sys/devices", "/sys/module", "/etc/OpenCL"]
        .iter()
        .filter(|_| !setting.devices.is_empty());
    let system = SYSTEM.iter().chain(&CONFIGURATION).chain(drivers).map(PathBuf::from);
    let mut paths: Vec<PathBuf> =
        system.chain(setting.readable.iter().cloned()).filter(|path| path.exists()).collect();
    paths.sort();
    paths.dedup_by(|path, before| path.starts_with(before));
    paths.iter().flat_map(|path| carve(path, &setting.hidden)).collect()
}

/// `path` itself or, if something hidden lies inside it, all its other parts.
pub fn carve(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if hidden.contains(&real) {
        return Vec::new();
    }
    if !hidden.iter().any(|secret| secret.starts_with(&real)) {
        return vec![path.to_owned()];
    }
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let leads_to_secret = |link: &Path| {
        link.canonicalize()
            .ok()
            .is_none_or(|target| hidden.iter().any(|s| s.starts_with(&target) || target.starts_with(s)))
    };
    entries
        .filter(|entry| !entry.is_symlink() || !leads_to_secret(entry))
        .flat_map(|entry| carve(&entry, hidden))
        .collect()
}
