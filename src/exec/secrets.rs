//! The variables that pinned commands get and that nothing may store, and masking their values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use crate::base::error::{Result, refuse};
use crate::base::limits::SHORTEST_SECRET;
use crate::process::environment::Environment;

/// Each byte of a secret becomes this one, so that nothing after it moves.
const MASK: u8 = b'*';
const CHUNK_BYTES: usize = 1 << 20;

/// Only the names are ever written down.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secrets {
    pub names: Vec<String>,
    #[serde(skip)]
    values: BTreeMap<String, String>,
    /// Each way in which a value may be printed, with its name. The longest come first.
    #[serde(skip)]
    spellings: Vec<(Vec<u8>, String)>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names.fmt(f)
    }
}

/// A value as it is, line by line, in a JSON string and in a URL.
fn spellings(value: &str) -> BTreeSet<String> {
    let in_json = serde_json::Value::from(value).to_string();
    let in_a_form: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let encoded = [in_json[1..in_json.len() - 1].to_owned(), in_a_form.replace('+', "%20"), in_a_form];
    let lines = value.lines().map(|line| line.trim().to_owned());
    lines.chain(encoded).chain([value.to_owned()]).filter(|text| text.len() >= SHORTEST_SECRET).collect()
}

impl Secrets {
    pub fn take(names: &[String], environment: &Environment) -> Result<Self> {
        let mut secrets = Self { names: names.to_vec(), ..Self::default() };
        for name in names {
            let Some(value) = environment.get(name) else {
                refuse!("the secret `{name}` is not set", "export {name}, also for cron and before a resume");
            };
            if value.len() < SHORTEST_SECRET {
                refuse!(
                    "the secret `{name}` has under {SHORTEST_SECRET} characters, so masking it would spoil ordinary output",
                    "use a longer one or, if it is no secret, put it in `env`"
                );
            }
            secrets
                .spellings
                .extend(spellings(value).into_iter().map(|text| (text.into_bytes(), name.clone())));
            secrets.values.insert(name.clone(), value.to_owned());
        }
        secrets.spellings.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.len()));
        Ok(secrets)
    }

    pub fn values(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// How far before new bytes a secret may begin that ends among them.
    pub fn reach(&self) -> usize {
        self.spellings.first().map_or(0, |(longest, _)| longest.len() - 1)
    }

    /// The name of one that `bytes` hold.
    pub fn find(&self, bytes: &[u8]) -> Option<&str> {
        let found = self.spellings.iter().find(|(spelling, _)| memmem::find(bytes, spelling).is_some());
        found.map(|(_, name)| name.as_str())
    }

    /// Whether the bytes that follow `bytes` could complete one.
    pub fn may_be_begun(&self, bytes: &[u8]) -> bool {
        let mut spellings = self.spellings.iter();
        spellings.any(|(spelling, _)| (1..spelling.len()).any(|length| bytes.ends_with(&spelling[..length])))
    }

    pub fn mask(&self, bytes: &mut [u8]) {
        for (spelling, _) in &self.spellings {
            for start in Vec::from_iter(memmem::find_iter(bytes, spelling)) {
                bytes[start..start + spelling.len()].fill(MASK);
            }
        }
    }

    /// Shows `visit` each piece of the file at `path` that holds a secret, with its offset and that secret's name.
    fn scan(
        &self,
        path: &Path,
        mut visit: impl FnMut(u64, &mut [u8], &str) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.spellings.is_empty() {
            return Ok(());
        }
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        for offset in (0..length).step_by(CHUNK_BYTES) {
            let mut piece = vec![0; (length - offset).min((CHUNK_BYTES + self.reach()) as u64) as usize];
            file.read_exact_at(&mut piece, offset)?;
            if let Some(name) = self.find(&piece) {
                visit(offset, &mut piece, name)?;
            }
        }
        Ok(())
    }

    /// The name of one that the file at `path` holds. Nothing copies a file that cannot be read, so that holds none.
    pub fn find_in_file(&self, path: &Path) -> Option<String> {
        let mut found = None;
        let _ = self.scan(path, |_, _, name| {
            found = Some(name.to_owned());
            Ok(())
        });
        found
    }

    pub fn mask_file(&self, path: &Path) -> io::Result<()> {
        self.scan(path, |offset, piece, _| {
            self.mask(piece);
            fs::set_permissions(path, Permissions::from_mode(path.metadata()?.permissions().mode() | 0o200))?;
            File::options().write(true).open(path)?.write_all_at(piece, offset)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(value: &str) -> Secrets {
        Secrets::take(&["KEY".to_owned()], &Environment::from_iter([("KEY", value)])).unwrap()
    }

    #[test]
    fn a_value_is_masked_however_it_is_quoted_and_is_never_serialised() {
        let secrets = secrets("a\"b/c d+e");
        for text in ["a\"b/c d+e", "a\\\"b/c d+e", "a%22b%2Fc%20d%2Be", "a%22b%2Fc+d%2Be"] {
            let mut bytes = format!("<{text}>").into_bytes();
            secrets.mask(&mut bytes);
            assert_eq!(bytes, format!("<{}>", "*".repeat(text.len())).into_bytes());
        }
        assert_eq!(format!("{} {secrets:?}", serde_json::json!(secrets)), "[\"KEY\"] [\"KEY\"]");
        assert!(secrets.may_be_begun(b"so a\"b") && !secrets.may_be_begun(b"so a\"b\n"));
    }

    #[test]
    fn a_value_is_masked_across_the_pieces_of_a_file() {
        let secrets = secrets("0123456789");
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), " ".repeat(CHUNK_BYTES - 4) + "0123456789.").unwrap();
        assert_eq!(secrets.find_in_file(file.path()).as_deref(), Some("KEY"));
        secrets.mask_file(file.path()).unwrap();
        assert_eq!(fs::read_to_string(file.path()).unwrap().trim(), "**********.");
    }
}
