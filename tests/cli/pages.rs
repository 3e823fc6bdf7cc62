//! The HTML report, and the server that shows it live.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::json;

use crate::common::browser::Browser;
use crate::common::mock::{Mock, call, commit};
use crate::common::{Lab, Spawned, echo, with};

const HOSTILE: &str =
    "</title><script>window.hit=1</script><img src=x onerror=\"window.hit=1\"> {{ 7*7 }} \u{1b}[31m";

/// A campaign whose trials each keep a figure with a script in it.
fn illustrated() -> Lab {
    let evidence =
        with(echo(json!([2, 5, 14])), json!({"command": ["sh", "draw.sh", "{x}"], "keep": ["*.svg"]}));
    let lab = Lab::with_contract(json!({"hypothesis": HOSTILE, "inputs": ["draw.sh"], "evidence": evidence}));
    let figure =
        "<svg xmlns='http://www.w3.org/2000/svg' width='$1' height='9'><script>top.hit=1</script></svg>";
    lab.write(
        "draw.sh",
        format!("# </pre>{HOSTILE}\necho \"{figure}\" > f.svg\necho \"{{\\\"x\\\": $1}}\"\n"),
    );
    lab.run().code(0);
    lab
}

fn serve(lab: &Lab) -> (Spawned, String) {
    let mut child = lab.command(&["web", "."]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (Spawned(child), url)
}

fn ask(url: &str, method: &str, host: &str) -> String {
    let (address, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "{method} /{path} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn a_report_holds_the_answer_the_plot_the_figures_and_the_source_as_text() {
    let lab = illustrated();
    lab.inquest(&["report", "run", "--html", "out/page.html"]).code(0);
    let (page, head) = (lab.read("out/page.html"), lab.status()["head"].take());
    for part in [
        "<h1>root falsified (pinned)</h1>",
        "<svg",
        "⊗ counterexample",
        "x=14 gives x=14",
        "draw.sh",
        head.as_str().unwrap(),
        "\\x1b[31m",
    ] {
        assert!(page.contains(part), "no {part:?} in {page}");
    }
    assert_eq!(page.matches("<img src=\"data:").count(), 3);
    assert!(!page.contains("<script") && !page.contains("<img src=x") && !page.contains('\u{1b}'));
    lab.inquest(&["report", "run", "--html", "run/transcript.jsonl"])
        .code(2)
        .says("belongs to a campaign's record");
    lab.verifies();
}

#[test]
fn a_models_prose_is_labelled() {
    let evidence = with(echo(json!([1])), json!({"control": {"x": 12}}));
    let model =
        Mock::of(vec![commit("root", evidence), call("finish", json!({"summary": "<b>Trust me.</b>"}))]);
    let lab = Lab::with_contract(json!({"model": model.route()}));
    lab.run().code(0);
    lab.inquest(&["report", "run", "--html", "-"])
        .says("A model's prose. Nothing has checked it.</small><p class=\"statement\">&lt;b&gt;Trust me.");
}

#[test]
fn the_server_needs_its_token_and_a_local_name_and_stays_inside_the_runs() {
    let lab = illustrated();
    lab.write("secret", "not for the page");
    std::fs::remove_file(lab.path("run/controller.log")).unwrap();
    std::os::unix::fs::symlink(lab.path("secret"), lab.path("run/controller.log")).unwrap();
    let (_server, url) = serve(&lab);
    let status = |url: &str, method, host| ask(url, method, host)[9..12].to_owned();
    let bare = url.trim_end_matches('/').rsplit_once('/').unwrap().0;
    assert!(bare.starts_with("http://127.0.0.1:"));
    assert_eq!(status(&url, "GET", "localhost:9000"), "200");
    assert_eq!(status(&url, "GET", "localhost.example:9000"), "403");
    assert_eq!(status(&format!("{bare}/"), "GET", "localhost"), "403");
    assert_eq!(status(&format!("{bare}/{}/", "0".repeat(32)), "GET", "localhost"), "403");
    assert_eq!(status(&url, "POST", "localhost"), "405");
    for path in ["secret", "../secret", "run/transcript.jsonl", "%2e%2e/secret"] {
        assert_eq!(status(&format!("{url}{path}"), "GET", "localhost"), "404");
    }
    let list = ask(&url, "GET", "localhost");
    let page = ask(
        &format!("{url}{}", &list.split("class=\"name\"><a href=\"").nth(1).unwrap()[..12]),
        "GET",
        "localhost",
    );
    assert!(page.contains("root falsified") && !page.contains("not for the page"));
}

#[test]
#[ignore = "live: needs Chromium"]
fn chromium_shows_hostile_text_as_text_and_follows_a_campaign() {
    let report = illustrated();
    report.inquest(&["report", "run", "--html", "page.html"]).code(0);
    let mut browser = Browser::start(&report);
    browser.open(&format!("file://{}", report.path("page.html").display()));
    browser.shows("<script>window.hit=1</script>");
    assert_eq!(browser.evaluate("[...document.images].map(image => image.naturalWidth)"), json!([14, 2, 5]));
    assert_eq!(browser.evaluate("[typeof window.hit, document.scripts.length]"), json!(["undefined", 0]));
    assert_eq!(
        browser.requests.iter().filter(|url| !url.starts_with("data:")).count(),
        1,
        "{:?}",
        browser.requests
    );

    let lab = Lab::gated(json!({"hypothesis": HOSTILE}));
    let mut runner = lab.held();
    lab.write("run/controller.log", format!("</pre>in the log: {HOSTILE}\n"));
    let (_server, url) = serve(&lab);
    browser.open(&url);
    browser.shows("running");
    browser.evaluate("document.querySelector('td a').click()");
    browser.shows("The controller's log");
    browser.evaluate("document.getElementById('/log').querySelector('summary').click()");
    lab.write("open", "");
    assert_eq!(runner.code(), 0);
    browser.shows("3 of 3 cases pass");
    browser.shows("</pre>in the log: </title><script>");
    assert_eq!(browser.evaluate("[typeof window.hit, document.images.length]"), json!(["undefined", 0]));
}
