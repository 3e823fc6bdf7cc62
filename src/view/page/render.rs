//! Filling the templates, which escape every value.

use std::sync::LazyLock;

use minijinja::Environment;
use serde_json::Value;

use crate::base::collections::Inserted;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::literal;

static FILES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src/view/page/templates");

static TEMPLATES: LazyLock<Result<Environment, minijinja::Error>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| minijinja::AutoEscape::Html);
    templates.set_undefined_behavior(minijinja::UndefinedBehavior::Chainable);
    let named = FILES.files().filter_map(|file| file.path().to_str().zip(file.contents_utf8()));
    named.into_iter().try_for_each(|(name, text)| templates.add_template(name, text)).map(|()| templates)
});

/// Spells out control characters and direction overrides in every string, and keeps the line breaks.
fn inert(value: Value) -> Value {
    match value {
        Value::String(text) => {
            text.replace('\t', "    ").split('\n').map(literal).collect::<Vec<_>>().join("\n").into()
        }
        Value::Array(items) => items.into_iter().map(inert).collect(),
        Value::Object(table) => {
            Value::Object(table.into_iter().map(|(key, value)| (key, inert(value))).inserted())
        }
        plain => plain,
    }
}

/// A file that is served as it is.
#[cfg(feature = "web")]
pub fn asset(name: &str) -> &'static str {
    FILES.get_file(name).and_then(include_dir::File::contents_utf8).unwrap_or_default()
}

/// The template `name`, with the keys of each of `parts`.
pub fn render(name: &str, parts: impl IntoIterator<Item = Value>) -> Result<String> {
    let keys =
        parts.into_iter().filter_map(|part| if let Value::Object(table) = part { Some(table) } else { None });
    let context = minijinja::value::Serde(inert(Value::Object(keys.flatten().inserted())));
    let failure =
        |error: &minijinja::Error| Error::new(ErrorKind::Io, format!("cannot make the page: {error}"));
    let templates = TEMPLATES.as_ref().map_err(failure)?;
    templates
        .get_template(name)
        .and_then(|template| template.render(context))
        .map_err(|error| failure(&error))
}
