//! Headless Chromium, driven through chromedriver.

use std::{fs, process::Command};

use nix::unistd::geteuid;
use tempfile::{NamedTempFile, TempDir};

use super::{Process, Program, Value, eventually, eventually_eq, http::request, json};

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

/// The browser is in the driver's process group, and so ends with it.
pub struct Browser {
    session: String,
    _driver: Process,
    _scratch: TempDir,
}

impl Browser {
    pub async fn start() -> Self {
        const STARTED: &str = "started successfully on port ";
        let is_named = std::thread::current().name().is_some_and(|test| test.contains("browser"));
        assert!(is_named, "put `browser` in this test's name, by which `make test` leaves it out where there is none");
        let scratch = TempDir::new().unwrap();
        let driver =
            Program::from(Command::new("chromedriver")).args(["--port=0"]).env("TMPDIR", scratch.path()).spawn();
        eventually(async || driver.stdout().contains(STARTED)).await;
        let port =
            driver.stdout().split([' ', '.', '\n']).rfind(|word| word.parse::<u16>().is_ok()).unwrap().to_owned();

        // Chromium does not start as root with its sandbox.
        let flags: Vec<&str> = FLAGS.into_iter().chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}});
        let sessions = format!("http://127.0.0.1:{port}/session");
        let created = post(&sessions, json!({"capabilities": {"alwaysMatch": wanted}})).await;
        let session = format!("{sessions}/{}", created["sessionId"].as_str().unwrap());
        Self { session, _driver: driver, _scratch: scratch }
    }

    pub async fn open(&self, url: impl AsRef<str>) {
        self.command("url", json!({"url": url.as_ref()})).await;
    }

    /// The value of a JavaScript expression.
    pub async fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    /// What a reader sees in the first element that matches; empty if none does.
    pub async fn text(&self, selector: &str) -> String {
        let text = self.evaluate(&format!("document.querySelector({selector:?})?.innerText ?? ''")).await;
        text.as_str().unwrap().to_owned()
    }

    pub async fn shows(&self, selector: &str, text: &str) {
        let lacking = async || Some(self.text(selector).await).filter(|shown| !shown.contains(text));
        eventually_eq(async || lacking().await.map(|shown| format!("no {text:?} in {shown:?}")), None).await;
    }

    pub async fn count(&self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll({selector:?}).length")).await
    }

    pub async fn click(&self, selector: &str) {
        self.command(&format!("element/{}/click", self.element(selector).await), json!({})).await;
    }

    pub async fn type_into(&self, selector: &str, text: &str) {
        self.command(&format!("element/{}/value", self.element(selector).await), json!({"text": text})).await;
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
    }

    /// `light` or `dark`.
    pub async fn prefer(&self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features).await;
    }

    /// Script errors, failed requests and breaches of the content security policy, since the last call.
    pub async fn console(&self) -> Value {
        self.command("se/log", json!({"type": "browser"})).await
    }

    /// Sends keys to whatever has the focus.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.command("actions", json!({"actions": [keyboard]})).await;
    }

    pub async fn back(&self) {
        self.command("back", json!({})).await;
    }

    /// What axe-core finds against WCAG 2.2, levels A and AA, on the page as it stands.
    pub async fn accessibility_faults(&self) -> Value {
        const AXE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/node_modules/axe-core/axe.min.js");
        if self.evaluate("!window.axe").await == true {
            let axe = fs::read_to_string(AXE).expect("axe-core is missing; run `scripts/install.sh test`");
            self.command("execute/sync", json!({"script": axe, "args": []})).await;
        }
        self.evaluate(
            "axe.run({runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'], resultTypes: ['violations']})
                .then(({violations}) => violations.map(({id, nodes: [{html, failureSummary}]}) => [id, html, failureSummary]))",
        )
        .await
    }

    async fn element(&self, selector: &str) -> String {
        let found = self.command("element", json!({"using": "css selector", "value": selector})).await;
        found.as_object().unwrap().values().next().unwrap().as_str().unwrap().to_owned()
    }

    async fn devtools(&self, command: &str, parameters: Value) {
        self.command("goog/cdp/execute", json!({"cmd": command, "params": parameters})).await;
    }

    async fn command(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).await
    }
}

async fn post(url: &str, body: Value) -> Value {
    // A script can be too long for a command line.
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, body.to_string()).unwrap();
    let from_file = format!("@{}", file.path().display());
    let reply = request(url, &["--header", "Content-Type: application/json", "--data-binary", &from_file]).await;
    assert_eq!(reply.status, 200, "{}, from: {:.500}", reply.body, body.to_string());
    serde_json::from_str::<Value>(&reply.body).unwrap()["value"].take()
}
