//! Shared libraries: those that a program links, and those on the operator's `LD_LIBRARY_PATH`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::base::text;
use crate::exec::command::ScriptFault;
use crate::process::detach;
use crate::process::environment::{Environment, SYSTEM_PATH, search};
use crate::store::disk;

pub const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

#[derive(Clone, Debug, Default)]
pub struct LinkedLibraries {
    pub found: Vec<PathBuf>,
    pub missing: Vec<String>,
}

fn head(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut bytes));
    bytes
}

pub fn is_binary(path: &Path) -> bool {
    head(path).starts_with(b"\x7fELF")
}

/// The program that a script's `#!` line names.
pub fn interpreter(path: &Path) -> Option<String> {
    let head = head(path);
    let line = std::str::from_utf8(head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?).ok()?;
    line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-')).map(str::to_owned)
}

pub fn script_fault(path: &Path) -> Option<ScriptFault> {
    let head = head(path);
    let line = head.split(|byte| *byte == b'\n').next()?;
    match line.strip_prefix(b"\xef\xbb\xbf") {
        Some(rest) => rest.starts_with(b"#!").then_some(ScriptFault::ByteOrderMark),
        None => (line.starts_with(b"#!") && line.ends_with(b"\r")).then_some(ScriptFault::Crlf),
    }
}

/// What the loader would give `program`. Nothing, if there is no `ldd` to ask.
pub fn linked(program: &Path, environment: &Environment) -> Option<LinkedLibraries> {
    if !is_binary(program) {
        return Some(LinkedLibraries::default());
    }
    let mut ldd = environment.command(search(SYSTEM_PATH, "ldd").or_else(|| environment.which("ldd"))?);
    detach::tether(&mut ldd);
    let said = ldd.env("LC_ALL", "C").current_dir("/").arg(program).output().ok()?;
    let mut linked = LinkedLibraries::default();
    for (name, place) in text::lossy(&said.stdout).lines().filter_map(|line| line.trim().split_once(" => ")) {
        match place.rsplit_once(" (") {
            Some((path, _)) if path.starts_with('/') => {
                linked.found.push(environment.resolve(path, Path::new("/")))
            }
            _ if place == "not found" => linked.missing.push(name.to_owned()),
            _ => {}
        }
    }
    Some(linked)
}

/// The shared libraries directly in `folder`, in order.
pub fn within(folder: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".so") || name.contains(".so.")) && path.is_file()
    };
    let mut found: Vec<PathBuf> =
        disk::entries(folder).map(|entry| entry.path()).filter(is_library).collect();
    found.sort();
    found
}

/// The folders that hold a library: those that are `recalled`, and then those on the operator's search path.
pub fn search_folders(environment: &Environment, recalled: &[String]) -> Vec<PathBuf> {
    let searched = environment.get(SEARCH_PATH).unwrap_or_default().split(':');
    let listed = recalled.iter().map(String::as_str).chain(searched).filter(|folder| folder.starts_with('/'));
    let mut folders = Vec::new();
    for folder in listed.map(|folder| environment.resolve(folder, Path::new("/"))) {
        if !folders.contains(&folder) && !within(&folder).is_empty() {
            folders.push(folder);
        }
    }
    folders
}

/// What must be readable for the libraries of `folder` to load. A few are mounted alone, without their neighbours.
pub fn mounts(folder: &Path) -> Vec<PathBuf> {
    const FEW: usize = 16;
    let libraries = within(folder);
    if libraries.len() <= FEW {
        return libraries;
    }
    let targets = libraries.iter().filter_map(|library| library.canonicalize().ok());
    targets.filter(|target| !target.starts_with(folder)).chain([folder.to_owned()]).collect()
}
