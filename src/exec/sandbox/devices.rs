//! GPUs and other devices.

use std::collections::BTreeMap;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use crate::base::error::{Result, refuse};
use crate::process::environment::Environment;

/// The device files of NVIDIA, of AMD and Intel, and of WSL.
pub const GPU: [&str; 5] =
    ["/dev/nvidia*", "/dev/nvidia-caps/*", "/dev/kfd", "/dev/dri/renderD*", "/dev/dxg"];
/// The variables by which a scheduler or an operator hands out GPUs.
pub const VISIBLE: [&str; 2] = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

/// Those of the variables `env` that say which GPUs a command has.
pub fn named_in(env: &BTreeMap<String, String>) -> impl Iterator<Item = (String, String)> {
    VISIBLE.iter().filter_map(|name| Some(((*name).to_owned(), env.get(*name)?.clone())))
}

/// The character devices that `globs` match on this machine.
pub fn expand(globs: &[String]) -> Vec<PathBuf> {
    let matches = globs.iter().filter_map(|glob| glob::glob(glob).ok()).flatten().flatten();
    matches.filter(|path| path.metadata().is_ok_and(|found| found.file_type().is_char_device())).collect()
}

/// For each of `jobs` trials at once, the names of `each` GPUs of its own.
pub fn share(each: u32, jobs: u64, environment: &Environment) -> Result<Vec<String>> {
    if each == 0 {
        return Ok(Vec::new());
    }
    let present = ["/dev/nvidia[0-9]*", "/dev/dri/renderD*", "/dev/dxg"]
        .iter()
        .map(|glob| expand(&[(*glob).to_owned()]).len())
        .find(|count| *count > 0);
    let names: Vec<String> =
        match VISIBLE.iter().find_map(|name| environment.get(name)).filter(|_| present.is_some()) {
            Some(given) => given.split(',').map(|name| name.trim().to_owned()).collect(),
            None => (0..present.unwrap_or(0)).map(|number| number.to_string()).collect(),
        };
    let wanted = u64::from(each) * jobs;
    let found = names.len() as u64;
    if found < wanted {
        refuse!(
            "`gpus` and `jobs` ask for {wanted} GPUs, and this machine offers {found}",
            "lower one of them, or use `backend = \"slurm\"`"
        );
    }
    Ok(names.chunks_exact(each as usize).map(|share| share.join(",")).collect())
}
