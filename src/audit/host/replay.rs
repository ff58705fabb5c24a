//! `--replay`.

use super::entries::Entries;
use super::evidence::evidence;
use super::trials::{Sighting, Trials};
use crate::audit::Error;
use crate::audit::judge::judge;
use crate::audit::report::CheckResult;
use crate::audit::run::Played;
use crate::audit::scenario::Scenario;
use crate::audit::scenario::checks::GENERATED;

/// A scenario that has failed before.
pub struct Replay {
    /// What to play.
    pub scenario: Scenario,
    /// On how many new hosts, unless it fails sooner.
    pub tries: usize,
}

impl Replay {
    pub(super) async fn run(
        &self,
        trials: &Trials<'_>,
        entries: &mut Entries<'_>,
    ) -> Result<(), Error> {
        let mut entry = CheckResult::new(&GENERATED);
        for _ in 0..self.tries {
            let Played { history, broken, .. } = trials.replay(&self.scenario).await?;
            let judgement = judge(&history);
            entries.calls += judgement.calls.iter().flatten().count();
            let worst = judgement
                .violations
                .iter()
                .min_by_key(|it| (it.flaw.is_advisory(), std::cmp::Reverse(it.last_step)));
            entry.steps = evidence((&history, &judgement), 0..history.steps.len(), None);
            history
                .steps
                .iter()
                .filter_map(|step| step.gap.as_ref())
                .take(1)
                .for_each(|gap| entry.skip(gap.reason().into()));
            if let Some(violation) = worst.cloned() {
                entries.add_replay(Sighting { history, judgement, violation }, None);
                break;
            }
            broken.map_or(Ok(()), Err)?;
        }
        entries.add_played(entry);
        Ok(())
    }
}
