//! Leaving out the middle of a long log.

use std::borrow::Cow;

use super::job::Finished;
use super::judgement::Judgement;
use crate::base::units::Size;
use crate::evidence::criteria::Criteria;
use crate::exec::command::Completion;

/// A stream of over this size loses its middle, and keeps about a quarter of that at each end.
const LONG_BYTES: usize = 16 << 20;

pub fn cut(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.len() <= LONG_BYTES {
        return bytes.into();
    }
    let head = &bytes[..LONG_BYTES / 4];
    let head = memchr::memrchr(b'\n', head).map_or(head, |end| &head[..end]);
    let tail = &bytes[bytes.len() - LONG_BYTES / 4..];
    let tail = memchr::memchr(b'\n', tail).map_or(tail, |end| &tail[end + 1..]);
    let gap = Size((bytes.len() - head.len() - tail.len()) as u64);
    [head, format!("\n[Inquest has left out {gap} here]\n").as_bytes(), tail].concat().into()
}

/// The long streams of a trial without their middles, and their judgement, if that is the same as `whole`.
pub fn shortened(
    finished: &Finished,
    criteria: &Criteria,
    whole: &Judgement,
) -> Option<(Completion, Judgement)> {
    let Completion { stdout, stderr, .. } = &finished.completion;
    if stdout.len().max(stderr.len()) <= LONG_BYTES || !finished.arms.is_empty() {
        return None;
    }
    let Completion { exit, duration, used, hindrance, bound, .. } = finished.completion;
    let [stdout, stderr] = [stdout, stderr].map(|bytes| cut(bytes).into_owned());
    let short = Finished {
        completion: Completion {
            exit,
            stdout,
            stderr,
            duration,
            used,
            hindrance,
            bound,
            ..Completion::default()
        },
        output: finished.output.clone(),
        judge_log: finished.judge_log.clone(),
        ..Finished::default()
    };
    let judgement = Judgement::of(&short, criteria);
    let is_alike = judgement.reading.metrics == whole.reading.metrics
        && judgement.classification == whole.classification;
    is_alike.then_some((short.completion, judgement))
}
