//! The manual's examples work as they are written, and its pages make a book.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{INQUEST, Lab, Output, REPO, installed};

fn docs() -> PathBuf {
    Path::new(REPO).join("docs")
}

fn pages() -> Vec<PathBuf> {
    let mut pages: Vec<PathBuf> = std::fs::read_dir(docs())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .filter(|path| !path.ends_with("SUMMARY.md"))
        .collect();
    pages.sort();
    pages
}

fn follow(flags: &[&str], pages: &[PathBuf]) -> Output {
    let script = Path::new(REPO).join("tests/manual/follow.py");
    Output::of(Command::new("python3").arg(script).args(flags).arg(INQUEST).args(pages))
}

fn follow_text(flags: &[&str], text: &str) -> Output {
    let lab = Lab::new();
    lab.write("page.md", text);
    follow(flags, &[lab.path("page.md")])
}

#[test]
fn the_examples_of_the_readme_and_of_every_page_work() {
    let mut pages = pages();
    pages.push(Path::new(REPO).join("README.md"));
    let said = follow(&[], &pages).code(0).says("README.md: saved 0, ran 2, checked 2");
    assert_eq!(said.stdout.lines().count(), pages.len());
    said.says("tutorial.md: saved 3, ran 8, checked 7, left 0");
}

#[test]
#[ignore = "live: needs the programs that the pages use"]
fn the_live_examples_work() {
    let mut pages = pages();
    pages.retain(|page| std::fs::read_to_string(page).unwrap().contains("<!-- live -->"));
    follow(&["--live"], &pages).code(0).says("own-program.md: saved 13, ran 9, checked 9, left 0");
}

#[test]
fn a_page_with_a_wrong_command_key_or_output_fails_at_its_line() {
    let wrong = [
        ("```sh\ninquest init --exmple starter\n```", "1: the block exits with 2, not 0"),
        ("```sh\nfalse\ntrue\n```", "1: the block exits with 1, not 0"),
        ("<!-- exit 3 -->\n```sh\ntrue\n```", "2: the block exits with 0, not 3"),
        ("```sh\necho 4 of 5 pass\n```\n```text\n5 of … pass\n```", "5: `5 of … pass` is not in"),
        ("```text\npass\n```", "1: no `sh` block comes before"),
        ("```toml\n[budget]\nwal = '1h'\n```", "1: `inquest check` refuses the block"),
        ("```toml\nalpha = 0.9\n```", "1: `inquest check` refuses the block"),
        ("As `c.toml`:\n```toml\nhypothesis = 'x'\nsed = 1\n```", "2: `inquest check c.toml` refuses"),
        ("<!-- not run: slow -->\n```sh\ninquest walk\n```", "2: there is no command `inquest walk`"),
        ("<!-- live -->\n```sh\ninquest run c.toml --fast\n```", "2: `inquest run` has no flag `--fast`"),
        ("<!-- skip -->\n```sh\ntrue\n```", "1: a comment must be"),
    ];
    for (page, failure) in wrong {
        follow_text(&[], page).code(1).says(&format!("page.md:{failure}"));
    }
    follow_text(&["--timeout", "0.2"], "```sh\nsleep 60\n```")
        .code(1)
        .says("page.md:1: the block did not end");
}

#[test]
fn the_summary_lists_every_page_under_its_title() {
    let summary = std::fs::read_to_string(docs().join("SUMMARY.md")).unwrap();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let title = text.lines().next().unwrap().trim_start_matches("# ");
        let entry = format!("[{title}]({})", page.file_name().unwrap().to_str().unwrap());
        assert!(summary.contains(&entry), "docs/SUMMARY.md lacks {entry}");
    }
}

#[test]
#[ignore = "live: needs mdBook"]
fn the_book_builds_with_no_warning() {
    let lab = Lab::new();
    let mut mdbook = Command::new(installed("mdbook/bin/mdbook"));
    mdbook.args(["build", REPO, "--dest-dir"]).arg(lab.path("book")).env("MDBOOK_LOG", "warn");
    Output::of(&mut mdbook).code(0).silent();
    assert!(lab.read("book/tutorial.html").contains("divisor.py"));
}
