//! Answering the requests that come on stdin, until the worker or the runner has gone.

use std::fs::File;
use std::io::BufReader;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::assignments::Assignments;
use super::cache::Cache;
use super::examination::Examiner;
use super::runner_link::RunnerLink;
use super::tasks::NodeTasks;
use crate::base::error::{Error, Result};
use crate::base::limits::dask::SILENCE;
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::frames;
use crate::exec::backend::dask::messages::{Greeting, Request};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::kind::Sandbox;
use crate::process::clock::{TICK, awake};
use crate::process::environment::{Environment, SYSTEM_PATH};
use crate::process::threads::guarded;

struct Server {
    runner: Arc<RunnerLink>,
    /// There are none before the greeting.
    tasks: OnceLock<NodeTasks>,
    /// Ends the examinations.
    control: Control,
}

fn reply(answer: impl Serialize, bytes: &[u8]) -> Result<Vec<u8>> {
    frames::pack(&Ok::<_, ()>(answer), bytes)
}

fn refusal(error: &Error) -> Vec<u8> {
    frames::pack(&Err::<(), _>(error.to_string()), &[]).unwrap_or_default()
}

impl Server {
    fn greet(&self, greeting: Greeting, cache: &Path, environment: &Environment) -> Result<()> {
        let path = format!("{}:{SYSTEM_PATH}", environment.get("PATH").unwrap_or_default());
        let sandbox = Sandbox::select(greeting.sandbox, &Environment::from_iter([("PATH", path)]))
            .map_err(|error| failure(format!("{error}; `sandbox` must name one that every machine has")))?;
        let cache = Cache::open(cache, greeting.cache.0)?;
        let examiner = Examiner::new(cache, Launcher::sandboxed(sandbox), environment.clone());
        self.tasks
            .get_or_init(|| NodeTasks::new(Assignments::new(examiner, Arc::clone(&self.runner), greeting)));
        Ok(())
    }

    fn answer(&self, body: Vec<u8>, cache: &Path, environment: &Environment) -> Result<Vec<u8>> {
        let tasks = || self.tasks.get().ok_or_else(|| failure("its `inquest` has just started"));
        match frames::unpack(body)? {
            (Request::Greet(greeting), _) => reply(self.greet(greeting, cache, environment)?, &[]),
            (Request::Examine(needs), _) => {
                reply(tasks()?.assignments.examiner.fitness(&needs, &self.control)?, &[])
            }
            (Request::Run(order), _) => reply(tasks()?.run(&order)?, &[]),
            (Request::Replies(ticket), _) => reply(tasks()?.take_replies(ticket)?, &[]),
            (Request::Tend(tending), _) => {
                let (progress, output) = tasks()?.tend(&tending);
                reply(progress, &output)
            }
            (Request::Supply(number, error), bytes) => {
                self.runner.supply(number, error.map_or(Ok(bytes), |cause| Err(failure(cause))));
                reply((), &[])
            }
            (Request::Read(ticket, pieces), _) => reply((), &tasks()?.read(ticket, &pieces)?),
            (Request::Release(ticket), _) => {
                tasks()?.release(ticket);
                reply((), &[])
            }
        }
    }
}

/// Each request has a thread of its own. No trial is left when this returns.
pub fn serve(cache: &Path, environment: &Environment) -> Result<()> {
    let out = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    let mut stdin = BufReader::new(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    let (sender, requests) = channel();
    std::thread::Builder::new()
        .spawn(move || while frames::read(&mut stdin).is_ok_and(|frame| sender.send(frame).is_ok()) {})?;
    let server = Server {
        runner: Arc::new(RunnerLink::new(out)),
        tasks: OnceLock::new(),
        control: Control::default(),
    };
    std::thread::scope(|scope| {
        let server = &server;
        let mut threads = Vec::new();
        let mut heard_at = awake();
        while awake() - heard_at < SILENCE {
            let (id, body) = match requests.recv_timeout(SILENCE / 10) {
                Ok(frame) => frame,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            heard_at = awake();
            let answer = move || {
                let answer = guarded(|| server.answer(body, cache, environment));
                server.runner.send(id, &answer.unwrap_or_else(|error| refusal(&error)));
            };
            match std::thread::Builder::new().spawn_scoped(scope, answer) {
                Ok(thread) => threads.push(thread),
                Err(error) => server.runner.send(id, &refusal(&error.into())),
            }
            threads.retain(|thread| !thread.is_finished());
        }
        server.control.stop();
        while threads.iter().any(|thread| !thread.is_finished()) {
            server.tasks.get().inspect(|tasks| tasks.call_off_all());
            std::thread::sleep(TICK / 10);
        }
    });
    let cache = server.tasks.into_inner().map(|tasks| Arc::clone(&tasks.assignments.examiner.cache));
    cache.inspect(|cache| cache.tidy());
    Ok(())
}
