//! Skills: advice that a driver reads on demand, each a `SKILL.md` in the Agent Skills convention.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result, refuse};

const BUILT_IN: [&str; 1] = [include_str!("../../skills/experiment-design/SKILL.md")];

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub body: String,
}

impl Skill {
    pub fn parse(text: &str) -> Result<Self> {
        let Some((front, body)) =
            text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"))
        else {
            refuse!(
                "it has no front matter",
                "start it with `name:` and `description:` between two lines of `---`"
            );
        };
        let field = |key: &str| {
            let mut lines = front.lines();
            let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
            // A value may go on in indented lines, with or without a block indicator.
            let more = lines.take_while(|line| line.starts_with([' ', '\t']) || line.is_empty());
            let words = [first.trim_start_matches(['>', '|', '-'])]
                .into_iter()
                .chain(more)
                .flat_map(str::split_whitespace);
            Some(words.collect::<Vec<_>>().join(" ").trim_matches(['"', '\'']).to_owned())
                .filter(|value| !value.is_empty())
        };
        let (Some(name), Some(description)) = (field("name"), field("description")) else {
            refuse!("its front matter lacks `name` or `description`", "give both");
        };
        Ok(Self { name, description, body: body.trim().to_owned() })
    }
}

#[derive(Clone, Debug)]
pub struct Skills(BTreeMap<String, Skill>);

impl Skills {
    pub fn built_in() -> Result<Self> {
        let skills =
            BUILT_IN.into_iter().map(|text| Skill::parse(text).map(|skill| (skill.name.clone(), skill)));
        skills.collect::<Result<_>>().map(Self)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Skill> {
        self.0.values()
    }

    pub fn get(&self, name: &str) -> Result<&Skill> {
        let names = || self.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        self.0
            .get(name)
            .ok_or_else(|| Error::input("there is no skill of that name", format!("use one of {}", names())))
    }
}
