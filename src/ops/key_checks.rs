//! Keeping keys out of the record, which people share.

use std::path::Path;

use super::by_hand::secrets::looks_like_a_key;
use crate::base::document::{Flaw, flaw};
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::exec::secrets::Secrets;

/// Refuses a key in `env`, and the value of a secret in the contract or among the `inputs` in `folder`.
pub fn check(contract: &Contract, folder: &Path, inputs: &Files, secrets: &Secrets) -> Result<(), Flaw> {
    let pinned = contract.pinned().map(|(key, evidence)| (key, &evidence.env));
    for (key, env) in pinned.chain([("execution".to_owned(), &contract.execution.env)]) {
        if let Some((name, _)) = env.iter().find(|(name, value)| looks_like_a_key(name, value)) {
            flaw!(
                format!("{key}.env.{name}"),
                "the value of `{name}` looks like a key, and `env` is stored in the run",
                "take it out, export it in your shell, and write secrets = [\"{name}\"] under [execution]"
            );
        }
    }
    if secrets.names.is_empty() {
        return Ok(());
    }
    if let Some(secret) = secrets.find(serde_json::json!(contract).to_string().as_bytes()) {
        flaw!(
            "execution.secrets",
            "the contract holds the value of the secret {secret}, and is stored in the run",
            "let the program read it from its variable; if it is no secret, move it from `secrets` to `env`"
        );
    }
    for name in inputs.keys() {
        if let Some(secret) = secrets.find_in_file(&folder.join(name.as_str())) {
            flaw!(
                "inputs",
                "the input `{name}` holds the value of the secret {secret}, and is stored in the run",
                "take the value out of that file, and let the program read it from its variable"
            );
        }
    }
    Ok(())
}
