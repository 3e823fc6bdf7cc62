//! A browser, used as a person uses one.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::chromium::Chromium;
use super::{Lab, installed};

pub const DESKTOP: u32 = 1280;
pub const PHONE: u32 = 390;

const PATIENCE: Duration = Duration::from_secs(60);

/// Brings an element into sight and gives its place. Until it is clicked, a click on anything else does nothing.
const AIM: &str = r##"one => {
    one.scrollIntoView({block: 'center'});
    window.aimedAt = one;
    window.judgeClick ??= event => {
        if (!window.aimedAt) return;
        if (!aimedAt.contains(event.target)) return event.preventDefault(), event.stopPropagation();
        window.isLeft = aimedAt.matches('a:not([href^="#"])');
        window.aimedAt = null;
    };
    addEventListener('click', judgeClick, true);
    return one.getClientRects()[0].toJSON();
}"##;

pub struct Browser(Chromium);

impl Browser {
    pub fn start(lab: &Lab, width: u32) -> Self {
        let mut browser = Self(Chromium::start(&lab.path(".profile")).unwrap());
        for domain in ["Network.enable", "Runtime.enable", "Log.enable"] {
            browser.call(domain, json!({}));
        }
        browser.resize(width);
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.0.call(method, params).unwrap()
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.0.evaluate(expression).unwrap()
    }

    pub fn resize(&mut self, width: u32) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    pub fn look(&mut self, medium: &str, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"media": medium, "features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn open(&mut self, url: &str) {
        self.evaluate("window.isLeft = true");
        self.call("Page.navigate", json!({"url": url}));
        self.until("!window.isLeft");
    }

    /// Waits until the page has loaded and `condition` is true on it.
    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        let deadline = Instant::now() + PATIENCE;
        while self.evaluate(&format!("document.readyState == 'complete' && Boolean({condition})")) != true {
            assert!(Instant::now() < deadline, "never {condition} on\n{}", self.text());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn text(&mut self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Clicks, with the mouse, on the link, button or heading of a fold that is in sight and starts with `text`.
    /// If that leads to another page, waits for it, since the page that is left may show the same words.
    #[track_caller]
    pub fn click(&mut self, text: &str) {
        let found = format!(
            "[...document.querySelectorAll('a, button:enabled, summary')].find(one => one.checkVisibility() && one.innerText.startsWith({}))",
            json!(text)
        );
        let deadline = Instant::now() + PATIENCE;
        loop {
            self.until(&found);
            if self.hits(&found) {
                break;
            }
            assert!(Instant::now() < deadline, "no click reaches {text} on\n{}", self.text());
        }
        self.until("!window.isLeft");
    }

    /// Clicks once where `element` is. A live page may move it meanwhile, and the click then does nothing.
    fn hits(&mut self, element: &str) -> bool {
        let place = self.evaluate(&format!("({AIM})({element})"));
        let (Some(x), Some(y)) = (place["x"].as_f64(), place["y"].as_f64()) else { return false };
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x + 6.0, "y": y + 6.0, "button": "left", "clickCount": 1}),
            );
        }
        self.evaluate("Boolean(window.aimedAt)") != true
    }

    fn field(name: &str) -> String {
        format!("[...document.getElementsByName('{name}')].find(one => one.checkVisibility())")
    }

    /// Types over what the field in sight with this name holds.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        self.until(&Self::field(name));
        self.evaluate(&format!("(one => (one.focus(), one.select()))({})", Self::field(name)));
        self.call("Input.insertText", json!({"text": text}));
    }

    #[track_caller]
    pub fn choose(&mut self, name: &str, title: &str) {
        let script = format!(
            "(one => (one.value = [...one.options].find(option => option.text == {}).value, one.dispatchEvent(new Event('input', {{bubbles: true}}))))({})",
            json!(title),
            Self::field(name)
        );
        assert_eq!(self.evaluate(&script), true, "no {title} in {name}");
    }

    pub fn value(&mut self, name: &str) -> Value {
        self.evaluate(&format!("{}.value", Self::field(name)))
    }

    /// The address of every request that a page has made, but for those of data.
    pub fn requests(&self) -> Vec<&str> {
        let all = self.0.events.iter().filter_map(|event| event["params"]["request"]["url"].as_str());
        all.filter(|url| !url.starts_with("data:")).collect()
    }

    /// No hostile text has run, no script has failed, the page fits its window, and axe-core finds nothing serious.
    #[track_caller]
    pub fn is_sound(&mut self) {
        let address = self.evaluate("location.href");
        let harm = "[typeof window.hit, document.querySelectorAll('main script, img[onerror]').length, document.documentElement.scrollWidth <= innerWidth]";
        assert_eq!(self.evaluate(harm), json!(["undefined", 0, true]), "{address}");
        let is_fault = |event: &&Value| {
            event["method"] == "Runtime.exceptionThrown" || event["params"]["entry"]["source"] == "security"
        };
        assert_eq!(self.0.events.iter().find(is_fault), None, "{address}");
        self.evaluate(&std::fs::read_to_string(installed("axe/node_modules/axe-core/axe.min.js")).unwrap());
        let faults = "axe.run({preload: false}).then(found => found.violations.filter(one => ['serious', 'critical'].includes(one.impact)).map(one => [one.id, one.nodes[0].html, one.nodes[0].failureSummary]))";
        assert_eq!(self.evaluate(faults), json!([]), "{address}");
    }
}
