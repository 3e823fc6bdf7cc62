//! Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{Lab, Spawned, until};

const START: &str = "exec chromium --headless --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --remote-debugging-pipe \"$@\" \
    3<&0 4>&1 0</dev/null 1>/dev/null";

pub struct Browser {
    process: Spawned,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
    /// The address of every request that a page has made.
    pub requests: Vec<String>,
}

impl Browser {
    pub fn start(lab: &Lab) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", START, "sh"]).arg(format!("--user-data-dir={}", lab.path(".profile").display()));
        command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { process: Spawned(child), replies, session: None, sent: 0, requests: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        browser.session = Some(
            browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))["sessionId"]
                .take(),
        );
        browser.call("Network.enable", json!({}));
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.process.0.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has gone; tests/live/install.sh installs it");
            let mut reply: Value = serde_json::from_slice(&bytes).unwrap();
            self.requests.extend(reply["params"]["request"]["url"].as_str().map(str::to_owned));
            if reply["id"] == self.sent {
                return reply["result"].take();
            }
        }
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"].take()
    }

    /// Waits until the page has loaded and `text` can be read on it.
    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        let question =
            format!("document.readyState == 'complete' && document.body.innerText.includes({})", json!(text));
        until(text, || self.evaluate(&question) == true);
    }
}
