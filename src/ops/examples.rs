//! The examples that come with the program.

use std::collections::BTreeSet;
use std::io;

use serde_json::Value;

use crate::base::error::Result;

static EXAMPLES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/contracts");
pub const NAMES: [&str; 17] = [
    "starter",
    "kepler-energy",
    "interval-coverage",
    "newton-start",
    "prime-count",
    "stiff-solver",
    "integrator-order",
    "compressor-time",
    "percolation",
    "heat-step",
    "best-estimator",
    "waiting-time",
    "ishigami",
    "cooling-fit",
    "circle-packing",
    "sensor-curves",
    "suite",
];

pub struct Example {
    /// Its contract as it is written, and as it is read.
    pub text: &'static str,
    pub value: Value,
    /// Each input's name and text.
    pub inputs: Vec<(String, &'static str)>,
}

fn file(name: &str) -> io::Result<&'static str> {
    EXAMPLES.get_file(name).and_then(include_dir::File::contents_utf8).ok_or(io::ErrorKind::NotFound.into())
}

impl Example {
    pub fn named(name: &str) -> Result<Self> {
        let folder = if name == "suite" { "suite/" } else { "" };
        let text = file(&format!("{folder}{name}.toml"))?;
        let value = serde_json::json!(text.parse::<toml::Table>().map_err(io::Error::other)?);
        let tables = value["case"].as_array().into_iter().flatten().chain([&value]);
        let listed = tables.filter_map(|table| table["inputs"].as_array()).flatten();
        let stand_ins =
            value["case"].as_array().into_iter().flatten().map(|case| &case["black_box"]["stand_in"]);
        let names: BTreeSet<&str> = listed.chain(stand_ins).filter_map(Value::as_str).collect();
        let read = |name: &str| Ok((name.to_owned(), file(&format!("{folder}{name}"))?));
        let inputs = names.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Self { text, value, inputs })
    }
}
