//! Watches one command: gathers its output, holds it to its limits, and sees its whole tree out.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};

use super::gatekeeper::SyscallSupervisor;
use super::room;
use super::stragglers::Stragglers;
use super::usage::{self, Stored};
use super::warden::handle::{Started, Warden};
use super::warden::message::{ExitAndUsage, Notice};
use crate::base::limits::PROCESSES;
use crate::evidence::measured::Used;
use crate::evidence::trial::{Exit, Interruption, Limit};
use crate::exec::command::{Completion, Control, Hindrance, Invocation, MachineFault};
use crate::ledger::budget::CommandLimits;
use crate::process::clock::awake;
use crate::store::folder::Folder;

/// How often memory and files are measured, unless measuring takes over a tenth of the time.
const POLL: Duration = Duration::from_millis(25);

/// A command that has used no processor time for a while has not grown, so it is measured at most this far apart.
const IDLE_POLL: Duration = Duration::from_millis(200);

/// The time between measurements where memory is checked, so that a brief command is seen too.
const CLOSE_POLL: Duration = Duration::from_millis(2);
/// The kernel counts resident pages in batches, so two readings of one peak differ by up to this.
const COUNTING_SLACK: u64 = 256 << 10;

/// Spaces a measurement out by what it costs.
struct Schedule(Instant, Duration);

impl Schedule {
    fn when_due<T>(&mut self, measure: impl FnOnce() -> T) -> Option<T> {
        let start = Instant::now();
        let measured = (start >= self.0).then(measure)?;
        self.0 = Instant::now() + self.1.max(start.elapsed() * 10);
        Some(measured)
    }
}

/// A command's two folders, which are held so that they are still measured if the run is moved.
pub struct CommandFolders {
    directory: Folder,
    temporary: Folder,
    /// What the directory held at the start. A workspace that is already over a limit may still be cleaned up.
    before: Stored,
}

impl CommandFolders {
    pub fn new(invocation: &Invocation) -> crate::base::error::Result<Self> {
        let directory = Folder::hold(&invocation.directory)?;
        Ok(Self {
            before: usage::stored(directory.path()),
            directory,
            temporary: Folder::hold(&invocation.temporary)?,
        })
    }
}

struct Meter<'a> {
    invocation: &'a Invocation,
    control: &'a Control,
    /// The process that all of the command's lie below.
    root: u32,
    gatekeeper: Option<SyscallSupervisor>,
    folders: &'a CommandFolders,
    temporary_bytes: u64,
    saw_full_disk: bool,
    peak_bytes: u64,
    /// Its processor time, and when that was first seen.
    last_work: (f64, Instant),
}

impl Meter<'_> {
    fn limits(&self) -> CommandLimits {
        self.control.bounds(&self.invocation.setting).limits
    }

    fn files(&mut self) -> Option<Limit> {
        let limits = self.limits();
        let before = self.folders.before;
        let work = usage::stored(self.folders.directory.path());
        let temporary = usage::stored(self.folders.temporary.path());
        self.temporary_bytes = temporary
            .bytes
            .saturating_add(self.gatekeeper.as_ref().map_or(0, SyscallSupervisor::shared_bytes));
        // What a trial was given does not count, so that it has the same room with a copy as with an overlay.
        let room = match self.invocation.nursery {
            Some(_) => limits.workspace.0.saturating_add(before.bytes),
            None => limits.workspace.0.max(before.bytes),
        };
        let too_much = work.bytes.saturating_add(temporary.bytes) > room;
        if work.largest > limits.file.0.max(before.largest) || temporary.largest > limits.file.0 {
            Some(Limit::File)
        } else if too_much || work.too_many && !before.too_many || temporary.too_many {
            Some(Limit::Workspace)
        } else {
            (self.temporary_bytes > limits.memory.0).then_some(Limit::Memory)
        }
    }

    fn look_at_disk(&mut self) {
        self.saw_full_disk |= room::is_full(self.folders.directory.path());
    }

    fn processes(&mut self) -> Option<Limit> {
        let most = self.limits().memory.0;
        let room = most.saturating_sub(self.temporary_bytes);
        let processes = usage::descendants(self.root);
        if processes.len() > PROCESSES {
            return Some(Limit::Processes);
        }
        let is_close = self.invocation.setting.measures_memory;
        let memory = usage::memory(&processes, if is_close { 0 } else { room });
        let peaks = processes.iter().filter(|_| is_close).map(|pid| usage::peak_bytes(*pid));
        self.peak_bytes = peaks.fold(self.peak_bytes.max(memory), u64::max);
        let cpu = usage::cpu_seconds(&processes);
        if cpu != self.last_work.0 {
            self.last_work = (cpu, Instant::now());
        }
        let mut vitals = self.control.vitals();
        (vitals.memory_bytes, vitals.cpu_seconds) = (memory, cpu.max(vitals.cpu_seconds));
        drop(vitals);
        if memory <= room {
            return None;
        }
        // Shared memory that has just lost its name is among the pages now, and no longer among the files.
        self.files().or((memory > most.saturating_sub(self.temporary_bytes)).then_some(Limit::Memory))
    }
}

/// Returns once no process of the tree is left.
pub fn supervise(
    warden: &mut Warden,
    started: Started,
    invocation: &Invocation,
    folders: &CommandFolders,
    control: &Control,
) -> io::Result<Completion> {
    // A warden that is dismissed may be gone before its peak is read again.
    let at_start = if invocation.setting.measures_memory { usage::peak_bytes(warden.pid()) } else { 0 };
    let (mut completion, last_notice) = watch(warden, started, invocation, folders, control)?;
    let Some(Notice::Ended(ExitAndUsage { code, elapsed, cpu, peak_bytes })) = last_notice else {
        completion.exit.code = 128 + libc::SIGKILL;
        completion.used = Used::default();
        if completion.exit.limit.is_none() {
            completion.fault = Some(MachineFault::new(Interruption::WardenKilled, ""));
        }
        return Ok(completion);
    };
    // A program that ended well has not finished if its children were cut off.
    let was_cut_off = completion.hindrance == Some(Hindrance::Straggler);
    completion.exit.code = if was_cut_off && code == 0 { 128 + libc::SIGKILL } else { code };
    // The warden's clock is the closer one, but also runs while the runner is stopped.
    completion.duration = completion.duration.min(elapsed);
    completion.used.cpu = Some(cpu);
    completion.rough_peak_bytes = completion.rough_peak_bytes.max(peak_bytes);
    let inherited = invocation.setting.measures_memory.then(|| usage::peak_bytes(warden.pid()).max(at_start));
    // The kernel's peak is exact, but starts from the warden's size. Below that there are only the samples.
    completion.used.memory_bytes = inherited.map(|inherited| {
        let peak = Some(peak_bytes).filter(|peak| *peak > inherited + COUNTING_SLACK);
        let sampled = completion.used.memory_bytes.filter(|sampled| *sampled > 0);
        peak.max(sampled).unwrap_or(peak_bytes)
    });
    Ok(completion)
}

/// Returns what was seen of the command, and the warden's last notice about it.
fn watch(
    warden: &mut Warden,
    started: Started,
    invocation: &Invocation,
    folders: &CommandFolders,
    control: &Control,
) -> io::Result<(Completion, Option<Notice>)> {
    let start = started.asked_at;
    let most_output = invocation.setting.limits.limits().output.0 as usize;
    let secrets = &invocation.setting.secrets;
    let mut pipes = started.pipes.map(Some);
    let own_folders = [invocation.directory.as_path(), &invocation.temporary];
    let mut meter = Meter {
        invocation,
        control,
        root: started.root,
        gatekeeper: warden.listener.clone().map(|listener| {
            SyscallSupervisor::new(
                listener,
                started.root,
                own_folders,
                !invocation.setting.devices.is_empty(),
            )
        }),
        folders,
        temporary_bytes: 0,
        saw_full_disk: false,
        peak_bytes: 0,
        last_work: (0.0, Instant::now()),
    };
    let [mut files, mut processes, mut disk] = [(); 3].map(|()| Schedule(Instant::now() + POLL, POLL));
    if invocation.setting.measures_memory {
        processes = Schedule(Instant::now(), CLOSE_POLL);
        meter.processes();
    }
    let mut output = [Vec::new(), Vec::new()];
    let mut limit = None;
    let mut alive = true;
    let mut last_notice = None;
    let mut stragglers = None;
    let mut idle_since = None;
    let mut was_cut_off = false;
    let mut looks = Schedule(Instant::now(), POLL);
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let listener =
            meter.gatekeeper.as_ref().filter(|_| alive).map(|gatekeeper| gatekeeper.listener.as_fd());
        let [stdout, stderr] = pipes.each_ref().map(|pipe| pipe.as_ref().map(File::as_fd));
        let ready = wait(
            [stdout, stderr, alive.then(|| warden.lifeline()), listener],
            if alive { processes.1.min(POLL) } else { Duration::ZERO },
        )?;
        for stream in (0..2).filter(|stream| !ready[*stream].is_empty()) {
            let count = pipes[stream].as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))?;
            let room = most_output.saturating_sub(output[0].len() + output[1].len());
            let unmasked = output[stream].len().saturating_sub(secrets.reach());
            output[stream].extend_from_slice(&buffer[..count.min(room)]);
            secrets.mask(&mut output[stream][unmasked..]);
            limit = limit.or((count > room).then_some(Limit::Output));
            pipes[stream].take_if(|_| count == 0 || count > room);
            let mut vitals = control.vitals();
            [vitals.stdout_bytes, vitals.stderr_bytes] = output.each_ref().map(|bytes| bytes.len() as u64);
        }
        if !alive || !output.iter().any(|bytes| secrets.may_be_begun(bytes)) {
            control.show(&output);
        }
        if !alive {
            if ready.iter().all(PollFlags::is_empty) {
                break;
            }
            continue;
        }
        if let Some(gatekeeper) = meter.gatekeeper.as_mut().filter(|_| ready[3].contains(PollFlags::POLLIN)) {
            gatekeeper.answer();
        }
        if !ready[2].is_empty() {
            match warden.next_notice() {
                Some(Notice::Outlived { child }) => {
                    stragglers = Some(Stragglers::new(meter.root, child, &pipes))
                }
                notice => {
                    last_notice = notice;
                    alive = false;
                }
            }
            continue;
        }
        disk.when_due(|| meter.look_at_disk());
        if !invocation.setting.measures_memory {
            files.1 = meter.last_work.1.elapsed().clamp(POLL, IDLE_POLL);
            processes.1 = files.1;
        }
        limit = limit
            .or((awake() - start > meter.limits().time.0).then_some(Limit::Time))
            .or_else(|| files.when_due(|| meter.files())?)
            .or_else(|| processes.when_due(|| meter.processes())?);
        if idle_since.is_none() && !was_cut_off {
            idle_since = stragglers.as_mut().and_then(|left| looks.when_due(|| left.idle_since())?);
        }
        if limit.is_some() || control.is_stopped() || idle_since.is_some() {
            was_cut_off = idle_since.is_none();
            warden.dismiss();
        }
    }
    let duration = idle_since.unwrap_or_else(awake) - start;
    meter.look_at_disk();
    let limit = limit.or_else(|| meter.files());
    // A program may have lost a write and gone on, so no result from under a full disk is believed.
    let is_spoilt = meter.saw_full_disk && matches!(limit, None | Some(Limit::Time));
    let fault = is_spoilt.then(|| MachineFault::new(Interruption::DiskFull, ""));
    let [stdout, stderr] = output;
    let used = Used { cpu: None, memory_bytes: Some(meter.peak_bytes) };
    let socket =
        meter.gatekeeper.filter(|gatekeeper| gatekeeper.has_refused_a_socket).map(|_| Hindrance::Socket);
    let hindrance = stragglers.filter(|_| was_cut_off).map(|_| Hindrance::Straggler).or(socket);
    let exit = Exit { code: 0, limit };
    Ok((
        Completion {
            exit,
            stdout,
            stderr,
            duration,
            fault,
            used,
            rough_peak_bytes: meter.peak_bytes,
            hindrance,
            bound: limit.and_then(|limit| control.bounds(&invocation.setting).of(limit)),
        },
        last_notice,
    ))
}

/// What is ready on each descriptor, after at most `patience`.
fn wait(fds: [Option<BorrowedFd>; 4], patience: Duration) -> io::Result<[PollFlags; 4]> {
    let mut polled: Vec<PollFd> =
        fds.iter().flatten().map(|fd| PollFd::new(*fd, PollFlags::POLLIN)).collect();
    while let Err(error) = poll(&mut polled, patience.as_millis() as u16) {
        if error != nix::Error::EINTR {
            return Err(error.into());
        }
    }
    let mut events = polled.iter().map(|fd| fd.revents().unwrap_or(PollFlags::POLLERR));
    Ok(fds.map(|fd| fd.and_then(|_| events.next()).unwrap_or(PollFlags::empty())))
}
