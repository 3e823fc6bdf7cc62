//! What the project says about itself is true: its schemas, help, examples and links.

use std::path::{Path, PathBuf};

use crate::common::{Lab, REPO};

fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new(REPO).join(name)).unwrap()
}

fn files(pattern: &str) -> Vec<PathBuf> {
    glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(REPO))).unwrap().flatten().collect()
}

#[test]
fn the_schemas_are_current() {
    for name in ["contract", "status"] {
        let file = format!("contracts/{name}.schema.json");
        assert!(
            Lab::new().inquest(&["schema", name]).code(0).stdout == read(&file),
            "run `inquest schema {name} > {file}`"
        );
    }
}

#[test]
fn every_command_has_an_example_a_manual_page_and_its_completion() {
    let lab = Lab::new();
    let (mut help, script) =
        (lab.inquest(&["--help"]).code(0).stdout, lab.inquest(&["completions", "bash"]).code(0).stdout);
    lab.inquest(&["man", "man"]).code(0);
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().to_owned();
    for verb in listed
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|verb| !["", "help"].contains(verb))
    {
        help += &format!(
            "\n$ inquest {verb} --help\n{}",
            lab.inquest(&[verb, "--help"]).code(0).says("Example").stdout
        );
        assert!(
            lab.read(&format!("man/inquest-{verb}.1")).contains(".TH")
                && script.contains(&format!("inquest,{verb})")),
            "{verb}"
        );
        assert!(read("docs/commands.md").contains(&format!("`{verb}")), "{verb} is not in docs/commands.md");
    }
    insta::assert_snapshot!(help);
}

#[test]
fn every_example_is_built_in() {
    for path in files("contracts/*.toml") {
        let (lab, name) = (Lab::new(), path.file_stem().unwrap().to_str().unwrap());
        lab.inquest(&["init", "--example", name]).code(0);
        lab.inquest(&["check", "inquest.toml"]).code(0);
    }
}

#[test]
fn the_code_that_the_architecture_page_quotes_is_in_the_source() {
    let source: String =
        files("src/**/*.rs").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let page = read("docs/architecture.md");
    let quotes: Vec<&str> =
        page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(quotes.len() > 5);
    quotes.iter().for_each(|quote| assert!(source.contains(quote), "{quote}"));
}

#[test]
fn every_link_leads_somewhere() {
    for page in files("docs/*.md").into_iter().chain(files("README.md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.starts_with("http"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let slug = |heading: &str| {
                heading
                    .trim()
                    .to_lowercase()
                    .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
                    .replace(' ', "-")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line.trim_start_matches('#')) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link}", page.display());
        }
    }
}
