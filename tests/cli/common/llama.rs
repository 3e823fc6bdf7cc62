//! A real llama.cpp server with a very small model, for live tests.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{REPO, Spawned, installed, until};

pub struct Llama {
    pub url: String,
    _server: Spawned,
    _turn: MutexGuard<'static, ()>,
}

impl Llama {
    /// The model's own template ignores tools. `native_tools` gives it one that has them.
    pub fn start(native_tools: bool) -> Self {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(installed("model/llama/bin/llama-server"));
        command.arg("-m").arg(installed("model/smol.gguf")).args([
            "--host",
            "127.0.0.1",
            "--port",
            &address.port().to_string(),
        ]);
        command
            .args(["-c", "8192", "-np", "1", "-t", "1", "--offline", "--no-ui"])
            // Half floats and flash attention are slow on a processor.
            .args(["-fa", "off", "-ctk", "f32", "-ctv", "f32"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if native_tools {
            command.args(["--chat-template-file", &format!("{REPO}/tests/live/smollm2_tools.jinja")]);
        }
        let server = Spawned(command.spawn().unwrap());
        until("llama.cpp to load its model", || {
            let mut answer = String::new();
            let _ = TcpStream::connect(address).and_then(|mut stream| {
                stream
                    .write_all(b"GET /health HTTP/1.1\r\nconnection: close\r\n\r\n")
                    .and_then(|()| stream.read_to_string(&mut answer))
            });
            answer.starts_with("HTTP/1.1 200")
        });
        Self { url: format!("http://{address}/v1"), _server: server, _turn: turn }
    }
}
