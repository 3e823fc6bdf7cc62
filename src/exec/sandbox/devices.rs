//! GPUs and other devices.

use std::collections::BTreeMap;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use crate::base::error::{Result, refuse};
use crate::process::environment::Environment;

/// The device files of NVIDIA, of AMD and Intel, and of WSL.
pub const GPU: [&str; 5] =
    ["/dev/nvidia*", "/dev/nvidia-caps/*", "/dev/kfd", "/dev/dri/renderD*", "/dev/dxg"];
/// The variables by which a scheduler or an operator hands out GPUs.
pub const VISIBLE: [&str; 2] = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"];

/// The order in which CUDA numbers the GPUs, on which those names depend.
pub const ORDER: &str = "CUDA_DEVICE_ORDER";

/// Those of the variables `env` that say which GPUs a command has.
pub fn named_in(env: &BTreeMap<String, String>) -> impl Iterator<Item = (String, String)> {
    VISIBLE.iter().chain(&[ORDER]).filter_map(|name| Some(((*name).to_owned(), env.get(*name)?.clone())))
}

/// The same among the variables that a cluster's scheduler has given this process.
pub fn given_in(environment: &Environment) -> impl Iterator<Item = (String, String)> {
    let given = |name: &&str| Some(((*name).to_owned(), environment.even_if_blank(name)?.to_owned()));
    VISIBLE.iter().chain(&[ORDER]).filter_map(given)
}

/// CUDA has this program load its memory module at the first use, which no command in a sandbox has the right to do.
fn load_the_driver() {
    if Path::new("/dev/nvidiactl").exists() && !Path::new("/dev/nvidia-uvm").exists() {
        let mut loader = Command::new("/usr/bin/nvidia-modprobe");
        // Without the module, the trial's own error says what is missing.
        let _ = loader.args(["-u", "-c", "0"]).env_clear().output();
    }
}

/// The character devices that `globs` match on this machine.
pub fn expand(globs: &[String]) -> Vec<PathBuf> {
    static DRIVER: Once = Once::new();
    if globs.iter().any(|glob| glob.starts_with("/dev/nvidia")) {
        DRIVER.call_once(load_the_driver);
    }
    let matches = globs.iter().filter_map(|glob| glob::glob(glob).ok()).flatten().flatten();
    matches.filter(|path| path.metadata().is_ok_and(|found| found.file_type().is_char_device())).collect()
}

/// The names of the GPUs that may be used, of so many that are `present`.
fn offered(present: usize, environment: &Environment) -> Vec<String> {
    // As for CUDA, an empty list names none, and an entry such as -1 or Slurm's NoDevFiles ends the list.
    let is_a_gpu =
        |name: &&str| name.parse::<u32>().is_ok() || name.starts_with("GPU-") || name.starts_with("MIG-");
    match VISIBLE.iter().find_map(|name| environment.even_if_blank(name)).filter(|_| present > 0) {
        Some(given) => given.split(',').map(str::trim).take_while(is_a_gpu).map(str::to_owned).collect(),
        None => (0..present).map(|number| number.to_string()).collect(),
    }
}

/// The GPUs that this machine offers.
pub fn offered_here(environment: &Environment) -> Vec<String> {
    let present = ["/dev/nvidia[0-9]*", "/dev/dri/renderD*", "/dev/dxg"]
        .iter()
        .map(|glob| expand(&[(*glob).to_owned()]).len())
        .find(|count| *count > 0);
    offered(present.unwrap_or(0), environment)
}

/// For each of `jobs` trials at once, the names of `each` GPUs of its own.
pub fn share(each: u32, jobs: u64, environment: &Environment) -> Result<Vec<String>> {
    if each == 0 {
        return Ok(Vec::new());
    }
    let names = offered_here(environment);
    let wanted = u64::from(each) * jobs;
    let found = names.len() as u64;
    if found < wanted {
        refuse!(
            "`gpus` and `jobs` ask for {wanted} GPUs, and this machine offers {found}",
            "lower one of them, or use `backend = \"slurm\"` or `\"dask\"`"
        );
    }
    Ok(names.chunks_exact(each as usize).map(|share| share.join(",")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variable_offers_the_gpus_that_cuda_would_see() {
        let table = [
            ("", ""),
            (" ", ""),
            ("-1", ""),
            ("NoDevFiles", ""),
            ("2, 0", "2 0"),
            ("1,-1,0", "1"),
            ("GPU-8f", "GPU-8f"),
        ];
        for (given, wanted) in table {
            assert_eq!(
                offered(3, &Environment::from_iter([(VISIBLE[0], given)])).join(" "),
                wanted,
                "{given}"
            );
        }
        assert_eq!(offered(2, &Environment::default()), ["0", "1"]);
    }
}
