//! Every fixed bound, in one place. `docs/limits.md` states them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// How much of each of a trial's streams the workspace and the dashboard show.
pub const SHOWN_STREAM_BYTES: usize = 200_000;
/// The same for a case that is tried from the launch page.
pub const TRIED_STREAM_BYTES: usize = 8000;

/// A contract, a hypothesis file or another document that a person writes.
pub const DOCUMENT_BYTES: usize = 4 * MIB;
/// A hypothesis, an instruction, a claim's statement or a piece of advice.
pub const STATEMENT_BYTES: usize = 64 * KIB;
/// Files among the inputs, or sealed with one attempt.
pub const SEALED_FILES: usize = 10_000;
/// All inputs together.
pub const INPUT_BYTES: u64 = 1024 * MIB as u64;
/// What a launch reads of a program, to find the files and variables that it names: one text, one executable, and all.
pub const SEARCHED_TEXT_BYTES: u64 = MIB as u64;
pub const SEARCHED_EXECUTABLE_BYTES: u64 = 32 * MIB as u64;
pub const SEARCHED_BYTES: usize = 16 * MIB;
/// The folders in which a name from one text is looked for, and the entries that are read of each.
pub const SEARCHED_FOLDERS: usize = 32;
pub const SEARCHED_ENTRIES: usize = 10_000;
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
pub const RANGES: usize = 32;
/// At most two to this power of their corners run.
pub const CORNER_BITS: usize = 6;
/// The uniform draws and the probes of a search, unless the contract says otherwise.
pub const DEFAULT_SAMPLES: u64 = 100;
pub const DEFAULT_PROBES: u64 = 200;
/// The trials of each group, under a rule that stops by itself.
pub const DEFAULT_MAX_TRIALS: u64 = 10_000;
/// The `choices` of one range, and the values that `best` compares.
pub const CHOICES: usize = 1000;
/// With their subjects, so many commits fit into one action.
pub const COMMITS: usize = 20_000;
pub const SUBJECT_BYTES: usize = 60;
/// A search for a threshold gives up after so many values with no valid trial.
pub const UNUSABLE_PLACES: usize = 64;
/// The parameters of one `fit`.
pub const FIT_PARAMETERS: usize = 32;
/// The most probes that a search may have.
pub const PROBES: u64 = 10_000;
/// Steering knows a search's first trials up to this index, and as many later draws that came nearest to a violation.
pub const REMEMBERED_TRIALS: u64 = 2000;
/// The violations of earlier attempts that one attempt tries again.
pub const KNOWN_VIOLATIONS: usize = 100;
/// Reviews of one claim, or of one statement.
pub const REVIEWS: usize = 3;
/// Files that one trial keeps.
pub const KEPT_FILES: usize = 100;
/// Levels of folders, and folders in all, that are searched for campaigns.
pub const HISTORY_DEPTH: usize = 4;
pub const HISTORY_FOLDERS: usize = 100_000;
/// About how many trials one plot shows.
pub const PLOT_POINTS: u64 = 1000;
/// On axes that a reader chooses: the marks, the points of one line, and the cells along one side of a heat map.
pub const PLOT_MARKS: usize = 6000;
pub const LINE_POINTS: usize = 500;
pub const HEAT_CELLS: usize = 100;
/// The lines of one plot, and the names along one axis.
pub const PLOT_SERIES: usize = 8;
pub const AXIS_NAMES: usize = 100;
/// A filter of trials.
pub const FILTER_BYTES: usize = 1000;
/// The packages of one program that the record names.
pub const NAMED_PACKAGES: usize = 10_000;

/// An archive that `export` writes, and one that `verify` or `replay` is given.
pub mod archive {
    /// So many files of the record are entries of their own. The rest share one, so that the list stays small.
    pub const LOOSE_FILES: usize = 5000;
    pub const PACKED_FILES: usize = 10_000_000;
    /// The inputs that it also holds under their own names, and the size of each.
    pub const PROGRAM_FILES: usize = 1000;
    pub const PROGRAM_FILE_BYTES: u64 = 1 << 20;
    /// The claims that get a figure and a section of the methods.
    pub const CLAIMS: usize = 50;
    /// The entries of a zip file, and the size of their list.
    pub const ENTRIES: usize = 50_000;
    pub const LIST_BYTES: u64 = 16 << 20;
    /// It may unpack to this size, or else to so many times its own.
    pub const UNPACKED_BYTES: u64 = 1 << 30;
    pub const EXPANSION: u64 = 200;
}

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
pub const OFFERS: u64 = 2_000_000;
/// A trial with more different outputs than this is never reused, so that they need not all be read.
pub const OFFERED_VERSIONS: usize = 32;
/// Names in a command that are looked up as further programs.
pub const COMPANION_NAMES: usize = 200;
/// Names in a program's imports that a worker is asked to have.
pub const LOADED_NAMES: usize = 1000;

/// How often a cluster may lose one trial.
pub const LOSSES: u32 = 10;
/// How long a cluster's scheduler may be out of reach, or all of its workers unfit.
pub const OUTAGE: std::time::Duration = std::time::Duration::from_secs(600);

/// The Dask back end.
pub mod dask {
    use std::time::Duration;

    pub const HOSTS: usize = 500;
    /// The scheduler is told of at most so many trials that wait for a slot.
    pub const BACKLOG: u64 = 256;
    /// The bytes and the files in one message.
    pub const MESSAGE_BYTES: u64 = 8 << 20;
    pub const MESSAGE_FILES: usize = 500;
    /// How long a scheduler, or the first of the `hosts`, may take to answer.
    pub const PATIENCE: Duration = Duration::from_secs(60);
    /// The same for a worker.
    pub const FIRST_ANSWER: Duration = Duration::from_secs(20);
    /// A worker and a runner that have not heard from each other for so long give its trials up.
    pub const SILENCE: Duration = Duration::from_secs(120);
    /// The longest time until a worker that was unfit is looked at again.
    pub const SECOND_LOOK: Duration = Duration::from_secs(60);
}

/// The Slurm back end.
pub mod slurm {
    use std::time::Duration;

    /// The trials in one submission, and the bytes of their commands.
    pub const BATCH_TRIALS: u64 = 20_000;
    pub const BATCH_BYTES: u64 = 16 << 20;
    /// The trials in one task.
    pub const PACK_TRIALS: u64 = 1000;
    /// No further trial of a task begins after this long, or after half of its time. The rest go into another task.
    pub const LAST_START: Duration = Duration::from_secs(180);
    /// How often a task of one trial may go before it has begun.
    pub const VANISHINGS: u32 = 3;
    /// One call of a command of Slurm's.
    pub const PATIENCE: Duration = Duration::from_secs(60);
    /// How long a finished task's file may be out of sight.
    pub const LATE_FILE: Duration = Duration::from_secs(90);
}

/// Background jobs at once.
pub const BACKGROUND_JOBS: usize = 16;
/// Ended jobs whose outcome `wait` still gives.
pub const REMEMBERED_JOBS: usize = 100;
/// How often a background command is started again after its runner went.
pub const JOB_RESTARTS: u64 = 3;
/// Retractions of one claim, or of one statement.
pub const RETRACTIONS: usize = 2;
/// The listed cases that run beside a search of the same parameters.
pub const LISTED_POINTS: u64 = 10_000;
/// A contract that a model drafts, which a person is to read.
pub const DRAFT_BYTES: usize = 16 * KIB;
/// The trials of an earlier campaign that a follow-up's workspace gets as tables.
pub const EARLIER_TRIALS: u64 = 100_000;
/// The pictures in one request. With more, Anthropic refuses any of over 2,000 pixels.
pub const PICTURES_AT_ONCE: usize = 20;
/// One note, and the whole notebook.
pub const NOTE_BYTES: usize = 2000;
pub const NOTEBOOK_BYTES: usize = 8000;
/// A picture that `read` shows: its size, which is 5 MB once it is encoded, and its longer side in pixels.
pub const PICTURE_BYTES: u64 = 3_750_000;
pub const PICTURE_PIXELS: usize = 8000;
/// Kept files and logs that one `trials` copies into the workspace.
pub const COPIED_FILES: usize = 1000;
/// Invalid trials whose output it copies.
pub const COPIED_FAILURES: usize = 10;
/// How much a driver is shown at once, whatever `tool_output` says.
pub const SMALLEST_TOOL_OUTPUT: u64 = 256;
pub const LARGEST_TOOL_OUTPUT: u64 = MIB as u64;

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
pub const OBJECTIVES: usize = 6;
/// Candidates that run side by side.
pub const CANDIDATES_AT_ONCE: usize = 8;
/// Candidates that are measured afresh after the search.
pub const FINALISTS: usize = 10;
/// The editable files of one candidate: their number, and their size together.
pub const EDITABLE_FILES: usize = 1000;
pub const EDITABLE_BYTES: u64 = 64 * MIB as u64;

/// The workspace's server: one request's form, the connections that it holds, and the files that it looks at for contracts.
pub mod web {
    pub const FORM_BYTES: usize = 1 << 20;
    pub const CONNECTIONS: usize = 512;
    pub const SEARCHED_FILES: usize = 100_000;
    /// The requests that are worked on at once.
    pub const WORKERS: usize = 64;
    /// One part of a new campaign's name.
    pub const NAME_PART_BYTES: usize = 100;
    /// How long a client may take over a request's head, and over its form.
    pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
}

/// One word of a command, or one variable, with its closing NUL. Linux takes no more where a page has 4 KiB.
pub const WORD_BYTES: u64 = 128 * KIB as u64;
/// The words and variables of one command together, which is what Linux takes with the usual stack.
pub const ARGUMENT_BYTES: u64 = 2 * MIB as u64;
/// The templates of one evidence contract together, once their placeholders are replaced.
pub const FILLED_TEMPLATE_BYTES: u64 = 256 * MIB as u64;
/// A parameter's name in a template or a variable. Longer text in braces is passed over quickly.
pub const PLACEHOLDER_BYTES: usize = 256;
/// The entries of `templates` and of `keep`, each of which costs every trial some work.
pub const TEMPLATES: usize = SEALED_FILES;
pub const KEEP_GLOBS: usize = 1000;
/// The names in `by`, and those in `measure`.
pub const BY_NAMES: usize = 64;
pub const MEASURE_NAMES: usize = 64;
/// The patterns of one evidence contract: their number, one of them once compiled, and all of them by an estimate.
pub const PATTERNS: usize = 2 * CHECKS;
pub const COMPILED_BYTES: usize = 10 * MIB;
pub const ALL_COMPILED_BYTES: usize = 160 * MIB;
/// The regexes of `ignore_lines`, each within the limits of a pattern.
pub const IGNORED_LINES: usize = 64;
/// The formulas of one evidence contract, and the length and the levels of brackets of each.
pub const DERIVED: usize = 32;
pub const FORMULA_BYTES: usize = 1000;
pub const FORMULA_DEPTH: usize = 32;
/// The last records of an output that are compared or reduced.
pub const RECORDS: usize = 100_000;
/// The ends of an integer range. Every integer up to this has an exact float.
pub const INTEGER_END: f64 = 9e15;
/// The size of a mean's bounds and values.
pub const MEAN_VALUE: f64 = 1e100;
/// How many violations are repeated, one after another, in search of one that recurs.
pub const VIOLATIONS_TO_REPEAT: usize = 5;
/// Bisections in shrinking one range. Those of an integer range are enough to leave no value between.
pub const REAL_BISECTIONS: u32 = 10;
pub const INTEGER_BISECTIONS: u32 = 100;
/// The real ranges share this many, so that shrinking does not cost more trials than the search did.
pub const SHARED_BISECTIONS: u32 = 20;

/// Levels of an object in a program's output.
pub const OUTPUT_DEPTH: usize = 128;
/// Levels of a trial's metrics in its row.
pub const METRICS_DEPTH: usize = 32;
/// Rows of titles or comments before a CSV result's header.
pub const PREAMBLE_ROWS: usize = 100;
/// Values that no check reads, in a block of `name: value` lines, and the name in such a line.
pub const UNCHECKED_VALUES: usize = 200;
pub const METRIC_NAME_BYTES: usize = 200;
/// A metric's name with more dots is looked up only as a key, and as a plain path.
pub const METRIC_DOTS: usize = 8;
/// How much of each end of a stream is searched for a failed program's error, and how much of that is quoted.
pub const ERROR_SEARCH_BYTES: usize = 64 * KIB;
pub const ERROR_QUOTE_BYTES: usize = 240;

/// JSON that comes in has fewer levels than this. The bound is its parser's own.
pub const JSON_DEPTH: usize = 128;
/// Levels of an action's arguments.
pub const ACTION_DEPTH: usize = 32;
/// A claim's id or a data set's name, and a plain name such as an arm's or a header's.
pub const ID_BYTES: usize = 64;
/// One part of a path.
pub const PATH_PART_BYTES: usize = 240;
/// Any size in a contract.
pub const LARGEST_SIZE: u64 = 1 << 50;
/// A campaign's error budget.
pub const ALPHA: std::ops::RangeInclusive<f64> = 1e-9..=0.5;
/// The least time between heartbeats, each of which is a synced write.
pub const HEARTBEAT_MILLISECONDS: u128 = 50;
/// How often a review's question is put before it counts as unanswered.
pub const REVIEW_TRIES: usize = 2;

/// A model's `context_tokens`. Below the smallest, the prompt leaves no room for the work.
pub const SMALLEST_CONTEXT: u64 = 4000;
pub const LARGEST_CONTEXT: u64 = 100_000_000;
/// Levels of a model's `extra` and `query`.
pub const EXTRA_DEPTH: usize = 32;
/// A model's `retries`.
pub const RETRIES: u32 = 1000;
/// The wait between tries. A server that asks for more than the longest wait gets a pause, which costs no budget.
pub const LONGEST_BACKOFF: std::time::Duration = std::time::Duration::from_secs(60);
pub const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(300);
/// After a pause for an outage, each visit from cron only looks whether it is over.
pub const RETRIES_IN_OUTAGE: u32 = 2;
/// How often in a row the context is cut down for a server that finds it too long.
pub const CONTEXT_CUTS: u32 = 4;
/// Opening braces that are tried in a reply, so that one made of them costs little.
pub const REPLY_BRACES: usize = 256;
/// A reply with no action that is longer than this has run away, and is not worth its room.
pub const IDLE_REPLY_BYTES: usize = 4000;
/// Pieces of advice that outlast a compaction.
pub const ADVICE_KEPT: usize = 8;
/// A revision takes trials from so many of the latest ones.
pub const REVISIONS_REUSED: usize = 10;
/// A revision remembers so many verdicts of earlier ones.
pub const EARLIER_VERDICTS: usize = 1000;
/// The stages of one evidence contract, and the entries in the `inputs` of one command.
pub const STAGES: usize = 32;
pub const SEEN_ENTRIES: usize = SEALED_FILES;
/// The entries of `secrets` and of `connect`, and the connections that one command has open.
pub const SECRETS: usize = 64;
pub const ENDPOINTS: usize = 64;
pub const CONNECTIONS: usize = 256;
/// A shorter secret would be found in ordinary output too.
pub const SHORTEST_SECRET: usize = 6;
/// What a pinned trial may print where `budget.output` is not written.
pub const PINNED_OUTPUT_BYTES: u64 = 256 * MIB as u64;
/// The values of one range of `inquest sweep`.
pub const SWEEP_VALUES: u32 = 100_000;
