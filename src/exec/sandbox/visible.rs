//! The paths that an experiment may read, which are the same in both sandboxes.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::exec::command::Setting;

/// The system's programs and libraries.
pub const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/lib32", "/nix/store", "/gnu/store"];

/// What programs need of the machine's settings. The rest of `/etc` can hold secrets.
const CONFIGURATION: [&str; 17] = [
    "/etc/localtime",
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/sys/devices/system",
    "/etc/fonts",
    "/etc/matplotlibrc",
    "/etc/R",
    "/etc/octave",
    "/etc/octave.conf",
    "/etc/julia",
    "/etc/java",
    "/etc/java-*",
    "/etc/crypto-policies",
    "/etc/ssl/openssl.cnf",
    "/etc/openmpi",
    "/etc/openmpi-*",
    "/etc/mpich",
];
static CONFIGURED: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let found = CONFIGURATION.iter().filter_map(|glob| glob::glob(glob).ok()).flatten().flatten();
    found
        .flat_map(|path| {
            carve(&path, &Vec::from_iter(path.join("management/jmxremote.password").canonicalize()))
        })
        .collect()
});

pub fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

/// Every readable path, with the hidden ones cut out.
pub fn readable(setting: &Setting) -> Vec<PathBuf> {
    // A device's driver finds it through these.
    let drivers = ["/sys/bus", "/sys/class", "/sys/dev", "/sys/devices", "/sys/module", "/etc/OpenCL"]
        .iter()
        .filter(|_| !setting.devices.is_empty());
    let authorities = ["/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust"]
        .iter()
        .filter(|_| !setting.endpoints.is_empty());
    let system =
        SYSTEM.iter().chain(drivers).chain(authorities).map(PathBuf::from).chain(CONFIGURED.iter().cloned());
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
