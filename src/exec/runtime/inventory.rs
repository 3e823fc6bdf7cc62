//! The names and versions of the packages that a program comes with, read from the files that its installers leave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::limits::NAMED_PACKAGES;
use crate::base::text::{likeness, lossy};
use crate::format::manifest::{Installer, PackageVersions, Software};
use crate::store::disk;

const DPKG: &str = "/var/lib/dpkg";

struct Package {
    installer: Installer,
    name: String,
    version: String,
}

impl Package {
    fn new(installer: Installer, name: &str, version: &str) -> Option<Self> {
        let package = Self { installer, name: name.to_owned(), version: version.to_owned() };
        (Software::is_plain(name) && Software::is_plain(version)).then_some(package)
    }
}

/// The value of the line `name: value` in the control file of a package.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// The package that `path` is or describes, in a folder of Python's, R's or Node's packages.
fn installed_at(path: &Path) -> Option<Package> {
    let name = path.file_name()?.to_str()?;
    if let Some(stem) = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info")) {
        let mut parts = stem.split('-');
        return Package::new(Installer::Pip, parts.next()?, parts.next()?);
    }
    if path.parent()?.ends_with("node_modules") {
        let manifest: serde_json::Value = disk::read_json(&path.join("package.json")).ok()??;
        return Package::new(Installer::Npm, name, manifest["version"].as_str()?);
    }
    let description = std::fs::read(path.join("DESCRIPTION")).ok()?;
    Package::new(Installer::R, name, field(&lossy(&description), "Version")?)
}

/// The conda environment that holds `program`, if one does.
fn conda_prefix(program: &Path) -> &Path {
    program.ancestors().nth(2).unwrap_or(program)
}

/// Conda has a file `NAME-VERSION-BUILD.json` for each package of an environment.
fn of_conda(prefix: &Path) -> impl Iterator<Item = Package> + use<> {
    disk::entries(&prefix.join("conda-meta")).filter_map(|entry| {
        let file = entry.file_name();
        let mut parts = file.to_str()?.strip_suffix(".json")?.rsplitn(3, '-').skip(1);
        let version = parts.next()?;
        Package::new(Installer::Conda, parts.next()?, version)
    })
}

/// The Debian package that has installed `program`.
fn of_debian(program: &Path) -> Option<Package> {
    let real = program.canonicalize().ok().filter(|real| !real.starts_with("/usr/local"))?;
    // A package may list the file under /bin, which is a link into /usr.
    let line = format!("/{}\n", real.strip_prefix("/usr").ok()?.to_str()?);
    let own_name = real.file_name()?.to_str()?;
    let files =
        disk::entries(&Path::new(DPKG).join("info")).filter_map(|entry| entry.file_name().into_string().ok());
    let mut lists = Vec::from_iter(files.filter(|file| file.ends_with(".list")));
    // Most programs are named much like their package, or are among the core utilities.
    lists.sort_by_cached_key(|file| (file != "coreutils.list", (-1000.0 * likeness(own_name, file)) as i32));
    let has_it = |file: &&String| {
        let listed = std::fs::read(Path::new(DPKG).join("info").join(file)).unwrap_or_default();
        ["\n", "\n/usr"]
            .iter()
            .any(|start| memchr::memmem::find(&listed, format!("{start}{line}").as_bytes()).is_some())
    };
    let name = lists.iter().find(has_it)?.trim_end_matches(".list").split(':').next()?;
    let status = std::fs::read(Path::new(DPKG).join("status")).ok()?;
    let start = memchr::memmem::find(&status, format!("Package: {name}\n").as_bytes())?;
    let length = memchr::memmem::find(&status[start..], b"\n\n")?;
    Package::new(Installer::Debian, name, field(&lossy(&status[start..start + length]), "Version")?)
}

/// One of the system's programs, if a package has installed it.
pub fn describe_system(name: &str, path: &Path) -> Option<Software> {
    let Package { installer, name: package, version } = of_debian(path)?;
    let packages = PackageVersions::from([(installer, [(package, version)].into())]);
    Some(Software { name: name.to_owned(), version: None, path: None, packages })
}

/// Each package in `folders` and in the conda environments of `programs`, as its place, its name and its version.
pub fn versions(programs: &BTreeSet<PathBuf>, folders: &BTreeSet<PathBuf>) -> Vec<(PathBuf, String, String)> {
    let environments: BTreeSet<&Path> = programs.iter().map(|program| conda_prefix(program)).collect();
    let of_condas =
        environments.into_iter().flat_map(|prefix| of_conda(prefix).map(move |own| (prefix, own)));
    let of_folders = folders.iter().flat_map(|folder| {
        disk::entries(folder).filter_map(move |entry| Some((folder.as_path(), installed_at(&entry.path())?)))
    });
    of_condas.chain(of_folders).map(|(place, own)| (place.to_owned(), own.name, own.version)).collect()
}

/// The packages that come with `program`, which has its own in `folders`.
pub fn packages(program: &Path, folders: &[PathBuf]) -> PackageVersions {
    let entries = folders.iter().flat_map(|folder| disk::entries(folder));
    let own = entries.filter_map(|entry| installed_at(&entry.path()));
    let all = of_debian(program).into_iter().chain(of_conda(conda_prefix(program))).chain(own);
    let mut packages = PackageVersions::new();
    for Package { installer, name, version } in all.take(NAMED_PACKAGES) {
        // Of two with one name, the one that comes first on the search path is loaded.
        packages.entry(installer).or_default().entry(name).or_insert(version);
    }
    packages
}
