//! The checks of one report, with what must not be pasted struck from them.

use crate::base::error::Result;
use crate::base::text::named_enum;

named_enum! {
    /// `skip` is for what was not tried.
    CheckOutcome { Pass = "pass", Fail = "fail", Warn = "warn", Skip = "skip" }
}

#[derive(serde::Serialize)]
pub struct CheckResult {
    pub name: String,

    pub result: CheckOutcome,
    pub detail: String,
}

#[derive(Default)]
pub struct Checklist {
    pub checks: Vec<CheckResult>,
    /// What must not be pasted, and what stands for it.
    pub private: Vec<(String, &'static str)>,
}

impl Checklist {
    pub fn add(&mut self, name: &str, result: CheckOutcome, detail: impl Into<String>) {
        let private = self.private.iter().filter(|(text, _)| text.len() > 3);
        let detail = private.fold(detail.into(), |detail, (text, mask)| detail.replace(text, mask));
        self.checks.push(CheckResult { name: name.to_owned(), result, detail });
    }

    pub fn need<T>(
        &mut self,
        name: &str,
        outcome: Result<T>,
        detail: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        match &outcome {
            Ok(found) => self.add(name, CheckOutcome::Pass, detail(found)),
            Err(error) => {
                let next = error.hint().map(|hint| format!("; next: {hint}")).unwrap_or_default();
                self.add(name, CheckOutcome::Fail, format!("{error}{next}"));
            }
        }
        outcome.ok()
    }
}
