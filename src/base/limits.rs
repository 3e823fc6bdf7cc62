//! Every fixed bound, in one place. `docs/limits.md` states them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// How much of each of a trial's streams the workspace and the dashboard show.
#[cfg(any(feature = "tui", feature = "web"))]
pub const SHOWN_STREAM_BYTES: usize = 200_000;
/// The same for a case that is tried from the launch page.
#[cfg(feature = "web")]
pub const TRIED_STREAM_BYTES: usize = 8000;

/// A contract, a hypothesis file or another document that a person writes.
pub const DOCUMENT_BYTES: usize = 4 * MIB;
/// A hypothesis, an instruction, a claim's statement or a piece of advice.
pub const STATEMENT_BYTES: usize = 64 * KIB;
/// Files among the inputs, or sealed with one attempt.
pub const SEALED_FILES: usize = 10_000;
/// All inputs together.
pub const INPUT_BYTES: u64 = 1024 * MIB as u64;
/// Claims in a campaign.
pub const CLAIMS: usize = 10_000;
/// Cases or trials that one attempt plans.
pub const TRIALS: u64 = 1_000_000;
/// Checks in one evidence contract.
pub const CHECKS: usize = 64;
/// The words of a command, together.
pub const COMMAND_BYTES: usize = 100 * KIB;
/// One action's arguments, as JSON.
pub const ACTION_BYTES: usize = 4 * MIB;
/// One row of the transcript.
pub const ROW_BYTES: usize = 64 * MIB;
/// A trial's metrics in its row. A larger result stays whole in its object.
pub const METRICS_BYTES: usize = 16 * KIB;
/// A model's reply, and the stream that it comes in.
pub const REPLY_BYTES: usize = 4 * MIB;
pub const STREAM_BYTES: u64 = 256 * MIB as u64;
/// A price for a million tokens, or a cost budget.
pub const COST: f64 = 1e12;
/// Actions that run from one reply.
pub const CALLS_PER_REPLY: usize = 64;
/// A path inside the workspace.
pub const PATH_BYTES: usize = 1024;
/// Folders inside one another, in the workspace or a trial.
pub const PATH_DEPTH: usize = 64;
/// Files and folders in the workspace or in a trial.
pub const WORKSPACE_ENTRIES: usize = 100_000;
/// Changed files that one action's row names.
pub const CHANGES_PER_ACTION: usize = 200;
/// Files whose origin the provenance holds.
pub const PROVENANCE_FILES: usize = 10_000;
/// Processes in one command's tree.
pub const PROCESSES: usize = 2048;
/// Warnings that a snapshot keeps; the newest win.
pub const WARNINGS: usize = 20;

/// Pieces of advice that wait for a boundary.
pub const QUEUED_ADVICE: usize = 100;
/// Ranges in one evidence contract.
pub const RANGES: usize = 12;
/// Reviews of one claim, or of one statement.
pub const REVIEWS: usize = 3;
/// Files that one trial keeps.
pub const KEPT_FILES: usize = 100;
/// Levels of folders, and folders in all, that are searched for campaigns.
pub const HISTORY_DEPTH: usize = 4;
pub const HISTORY_FOLDERS: usize = 100_000;
/// About how many trials one plot shows.
pub const PLOT_POINTS: u64 = 1000;

/// Plots, figures and source in one page, the figures of one attempt, and one file's source.
pub const PAGE_BYTES: u64 = 32 * MIB as u64;
pub const PAGE_FIGURES: usize = 24;
pub const PAGE_SOURCE_BYTES: u64 = 256 * KIB as u64;

/// Entries in a folder of skills or capabilities, and files in a skill or a guide.
pub const CATALOG_ENTRIES: usize = 1000;
/// The files of a guide, or of a skill, together.
pub const GUIDE_BYTES: u64 = 64 * MIB as u64;
/// Files in one data set.
pub const DATA_FILES: u64 = 10_000_000;
/// Trials at once on this machine, or tasks in a cluster's queue.
pub const JOBS: u64 = 10_000;

/// One line to `serve` or `mcp`, or from an agent.
pub const LINE_BYTES: usize = 8 * MIB;
/// The rows in one answer of `trajectory`.
pub const TRAJECTORY_BYTES: usize = 16 * MIB;
/// What is kept of an agent's output.
pub const AGENT_LOG_BYTES: u64 = 64 * MIB as u64;
/// Campaigns in one evaluation.
pub const EVALUATION_RUNS: u64 = 100_000;

/// Attempts in flight at once, however many `jobs` there are.
pub const ATTEMPTS_IN_FLIGHT: u64 = 100;
/// How far past the first trial that has no result a trial may start.
pub const TRIALS_AHEAD: u64 = 100_000;
/// Faults of the machine in one attempt, after which the campaign pauses.
pub const SETBACKS: u32 = 3;
/// From this size or this number on, files are shared between trials and not copied for each.
pub const SHARED_BYTES: u64 = 16 * MIB as u64;
pub const SHARED_FILES: usize = 500;

/// One regex of `patterns`.
pub const PATTERN_BYTES: usize = 4 * KIB;
/// The templates of one evidence contract, together.
pub const TEMPLATE_BYTES: u64 = 64 * MIB as u64;
/// Columns in a file of cases.
pub const CASE_COLUMNS: usize = 1000;
/// Places outside a data set that its links lead to. Each is a mount.
pub const LINK_TARGETS: usize = 500;
/// Files of a runtime's packages that are fingerprinted.
pub const PACKAGE_FILES: u64 = 1_000_000;
/// Trials that are on offer for reuse.
pub const OFFERS: usize = 2_000_000;

/// Background jobs at once.
pub const BACKGROUND_JOBS: usize = 16;
/// Ended jobs whose outcome `wait` still gives.
pub const REMEMBERED_JOBS: usize = 100;
/// How often a background command is started again after its runner went.
pub const JOB_RESTARTS: u64 = 3;
/// Retractions of one claim, or of one statement.
pub const RETRACTIONS: usize = 2;
/// One note, and the whole notebook.
pub const NOTE_BYTES: usize = 2000;
pub const NOTEBOOK_BYTES: usize = 8000;
/// A picture that `read` shows: its size, which is 5 MB once it is encoded, and its longer side in pixels.
pub const PICTURE_BYTES: u64 = 3_750_000;
pub const PICTURE_PIXELS: usize = 8000;
/// Kept files and logs that one `trials` copies into the workspace.
pub const COPIED_FILES: usize = 1000;

/// The groups that `by` makes, the arms of a trial, and the quantities and calibrations of an evidence contract.
pub const GROUPS: usize = 1000;
pub const ARMS: usize = 8;
pub const QUANTITIES: usize = 32;
pub const CALIBRATIONS: usize = 64;
/// The cases of an attempt under `across`, whose values are all held until its verdict.
pub const POINTS: u64 = 100_000;
/// The groups of an attempt that get plots of their own.
pub const PLOTTED_GROUPS: usize = 24;
/// The candidates of an improvement campaign, the cases of its search or its final test, and the ranges that it tunes.
pub const CANDIDATES: u64 = 5000;
pub const RACE_CASES: u64 = 1000;
pub const TUNED_RANGES: usize = 32;
/// The editable files of one candidate: their number, and their size together.
pub const EDITABLE_FILES: usize = 1000;
pub const EDITABLE_BYTES: u64 = 64 * MIB as u64;

/// The workspace's server: one request's form, the connections that it holds, and the files that it looks at for contracts.
#[cfg(feature = "web")]
pub mod web {
    pub const FORM_BYTES: usize = 1 << 20;
    pub const CONNECTIONS: usize = 512;
    pub const SEARCHED_FILES: usize = 100_000;
    /// How long a client may take over a request's head, and over its form.
    pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
}
