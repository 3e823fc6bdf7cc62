//! What a reviewer sees: the sealed source, all attempts and the exploratory history. It leaves out the
//! model's name and its prose.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::json;

use crate::base::error::Result;
use crate::base::text::{clip, ends, literal};
use crate::evidence::cases;
use crate::evidence::metrics;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Claim;
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::campaign::earlier;
use crate::view::campaign::overview;
use crate::view::results::patch;
use crate::view::words::estimate;
use crate::view::words::{card, verdict};

/// How many trials of each outcome are listed.
const TRIALS_SHOWN: u32 = 15;
const INPUTS_SHOWN: usize = 50;

#[derive(Default)]
pub struct Dossier {
    pub text: String,
    /// Set if the driver's source cannot be shown whole, since padding must not hide code from review.
    pub too_large: Option<String>,
    labels: BTreeSet<String>,
    line_counts: BTreeMap<String, usize>,
}

impl Dossier {
    /// The dossier of `attempt`, in about `room` bytes.
    pub fn compile(
        record: &Record,
        state: &State,
        claim: &Claim,
        attempt: &Attempt,
        room: usize,
    ) -> Result<Self> {
        let mut dossier = Self::default();
        dossier.add("statement", &format!("({} claim) {}", claim.kind, literal(&claim.statement)));
        if let Some(parent) = claim.parent.as_ref().and_then(|id| state.claim(id)) {
            let reason = overview::closed_reason(state, parent).unwrap_or_default();
            dossier.line(&format!(
                "It {} this {} claim: {} {reason}",
                claim.relation,
                parent.status,
                clip(&parent.statement, 2000)
            ));
            earlier::repair_changes(state, claim)
                .iter()
                .for_each(|change| dossier.line(&format!("Against that claim: {change}")));
        }
        dossier.add("contract", &json!(attempt.evidence).to_string());
        estimate::of_attempt(attempt)
            .iter()
            .take(40)
            .for_each(|line| dossier.line(&format!("Estimate: {line}")));
        dossier.attempts(state, attempt, room / 8);
        dossier.trials(record, attempt, room / 8)?;
        dossier.history(record, attempt, room / 6)?;
        dossier.changes(record, state, attempt, room / 3)?;
        dossier.sources(record, state, attempt, room)?;
        Ok(dossier)
    }

    /// Adds why the author asks for a retraction.
    pub fn add_plea(&mut self, reason: &str) {
        self.text += "\n# The author's reason for the retraction\n";
        self.line(&clip(reason, 1000));
    }

    fn line(&mut self, text: &str) {
        self.text += &(literal(text) + "\n");
    }

    fn add(&mut self, label: &str, text: &str) {
        self.line(&format!("[{label}] {text}"));
        self.labels.insert(label.to_owned());
    }

    fn attempts(&mut self, state: &State, attempt: &Attempt, room: usize) {
        self.text += "\n# Attempts on this statement or program; the last is under review\n";
        let share = room / (attempt.earlier as usize + 1);
        for (number, other) in
            (1..).zip(state.earlier_attempts(attempt, usize::MAX).into_iter().chain([attempt]))
        {
            let finding = other
                .finding
                .as_ref()
                .map(|finding| format!("{}: {}", finding.decision(), verdict::reason(other, finding)))
                .unwrap_or_default();
            let fate = other.fate.map(|_| format!(" (since {})", verdict::word(other))).unwrap_or_default();
            let program = if other.program == attempt.program { "this program" } else { "another program" };
            let gaps: String = other
                .card
                .iter()
                .filter(|card| card.ruling.is_some())
                .flat_map(card::gaps)
                .map(|gap| format!("; its review found {}", clip(&gap, 300)))
                .collect();
            let text = format!(
                "on `{}` with {program}, {finding}{fate}{gaps}; {}",
                other.claim,
                json!(other.evidence)
            );
            self.add(&format!("attempt:{number}"), &clip(&text, share.clamp(200, 1500)));
        }
    }

    fn trials(&mut self, record: &Record, attempt: &Attempt, room: usize) -> Result<()> {
        self.text += &format!("\n# Its {} trials; the first of each outcome\n", attempt.trials());
        let mut shown = BTreeMap::<Outcome, u32>::new();
        let end = self.text.len() + room;
        with_trials(record, attempt, |trials| {
            for trial in trials {
                let count = shown.entry(trial.outcome).or_default();
                *count += 1;
                if *count == 1 || *count <= TRIALS_SHOWN && self.text.len() < end {
                    let found = trial
                        .metrics
                        .as_ref()
                        .map(|found| metrics::describe_for(trial.outcome, found))
                        .or(trial.reason)
                        .unwrap_or_default();
                    let text = format!(
                        "{} {} seed {}: {}, {found}",
                        trial.role,
                        cases::describe(&trial.case),
                        trial.seed,
                        trial.outcome
                    );
                    self.add(&format!("trial:{}", trial.index + 1), &clip(&text, 300));
                }
            }
        })
    }

    fn history(&mut self, record: &Record, attempt: &Attempt, room: usize) -> Result<()> {
        let mut reader = record.reader()?;
        let mut runs = VecDeque::new();
        let mut total = 0;
        let mut used = 0;
        let mut running = BTreeMap::new();
        while let Some(row) =
            reader.next_of(&["action", "result", "job_ended"])?.filter(|row| row.seq < attempt.action.0)
        {
            let outcome = match row.event {
                Event::Intent(intent) if intent.request.action == "run" => {
                    running.insert(row.seq, intent.request.arguments["command"].to_string());
                    continue;
                }
                Event::Acted(acted) if acted.job.is_none() => acted.text,
                Event::JobEnded(ended) => ended.text,
                _ => continue,
            };
            let Some((seq, command)) = row.action.and_then(|action| running.remove_entry(&action.0)) else {
                continue;
            };
            let text = format!("{} → {}", ends(&command, 500), ends(&outcome, 500));
            total += 1;
            used += text.len();
            runs.push_back((seq, text));
            while used > room
                && let Some((_, oldest)) = runs.pop_front()
            {
                used -= oldest.len();
            }
        }
        // A job that had not ended may have written its findings into the workspace all the same.
        total += running.len();
        runs.extend(
            running
                .into_iter()
                .map(|(seq, command)| (seq, format!("{} → still running", ends(&command, 500)))),
        );
        self.text += "\n# Exploration before the commit\n";
        self.add("history", &format!("{total} exploratory runs, of which the last {} follow", runs.len()));
        runs.iter().for_each(|(seq, text)| self.add(&format!("row:{seq}"), text));
        Ok(())
    }

    /// For a final test, how the best differs from the start.
    fn changes(&mut self, record: &Record, state: &State, attempt: &Attempt, room: usize) -> Result<()> {
        if attempt.evidence.rule.race().is_none() {
            return Ok(());
        }
        let patch = patch::between(record, &state.charter.editable, &attempt.files)?;
        self.text += "\n# What the author changed in the operator's program\n";
        self.add("changes", "The arm `start` runs the lines marked -, and `best` those marked +.");
        clip(&patch, room).lines().for_each(|line| self.line(&format!("| {}", line.replace('\t', "    "))));
        Ok(())
    }

    fn sources(&mut self, record: &Record, state: &State, attempt: &Attempt, room: usize) -> Result<()> {
        self.text += "\n# Sealed files\n";
        let mut inputs: Vec<_> = state.charter.inputs.iter().collect();
        let words: Vec<&String> = attempt.evidence.commands().flat_map(|(_, words)| words).collect();
        let is_named = |name: &str| words.iter().any(|word| word.contains(name));
        inputs.sort_by_key(|(name, file)| (!is_named(name.as_str()), file.bytes));
        if inputs.len() > INPUTS_SHOWN {
            self.text +=
                &format!("Only {INPUTS_SHOWN} of the operator's {} inputs are listed.\n", inputs.len());
        }
        let authors = attempt
            .files
            .iter()
            .map(|file| (file, true))
            .chain(inputs.into_iter().take(INPUTS_SHOWN).map(|file| (file, false)));
        for ((name, file), by_driver) in authors {
            let left = room.saturating_sub(self.text.len());
            let bytes = (file.bytes <= left as u64).then(|| record.read_file(name, file)).transpose()?;
            let listing = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(|text| {
                (1..)
                    .zip(text.lines())
                    .map(|(number, line)| format!("{number:>4}| {}\n", literal(&line.replace('\t', "    "))))
                    .collect::<Vec<_>>()
            });
            let listing = listing.filter(|lines| lines.iter().map(String::len).sum::<usize>() <= left);
            if listing.is_none() && by_driver {
                self.too_large = Some(format!(
                    "`{name}` is not text, or does not fit the reviewer's window; seal less, and only source"
                ));
            }
            let author = if by_driver { "the author" } else { "the operator" };
            let shown = if listing.is_some() { "" } else { ", not shown" };
            self.add(&format!("file:{name}"), &format!("by {author}, {} bytes{shown}", file.bytes));
            self.line_counts.insert(format!("file:{name}"), listing.as_ref().map_or(0, Vec::len));
            self.text.extend(listing.unwrap_or_default());
        }
        Ok(())
    }

    /// Whether `citation` names something that the reviewer was shown.
    pub fn holds(&self, citation: &str) -> bool {
        let has_lines = |(file, lines): (&str, &str)| {
            let count = self.line_counts.get(file).copied().unwrap_or(0);
            lines.split('-').all(|line| line.parse().is_ok_and(|line: usize| (1..=count).contains(&line)))
        };
        self.labels.contains(citation) || citation.rsplit_once(':').is_some_and(has_lines)
    }
}
