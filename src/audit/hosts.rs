//! Audits a host.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::checks::{self, Check, Method, SEQUENCES, Selection};
use super::driver::{Driver, Halt};
use super::protocol::{Request, VERSION};
use super::report::{Evidence, Finding, Findings, Subject};
use super::scene::Scene;
pub use super::sequences::Sequence;
use super::sequences::{COUNT, LEFT_OUT};
use super::stage::{Generation, Stage};
use super::step::Step;
use super::witness::{CALL_WAIT, Witness};
use super::{Error, Progress};

/// What to audit, and how.
pub struct Audit {
    /// The shell command that starts the driver.
    pub driver: String,
    /// How long the driver may take over one request.
    pub driver_timeout: Duration,
    /// Where the audit makes its private folder. Sockets go in that, so the path must be short.
    pub scratch: PathBuf,
    /// The command line that starts this audit, less its seed and selection.
    pub command: String,
    /// Decides the random sequences.
    pub seed: u32,
    /// The IDs of the checks and criteria to run, or none for all.
    pub only: Vec<String>,
    /// A sequence to play in place of every check.
    pub replay: Option<Sequence>,
}

impl Audit {
    /// Runs the checks. No process or file is left afterwards.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        let only = if self.replay.is_some() { &[SEQUENCES.into()][..] } else { &self.only };
        let selection = Selection::new(checks::for_hosts().collect(), only)?;
        let secret = format!("audit{:08x}", fastrand::u32(..));
        let driver = Driver::spawn(self, secret.clone())?;
        let witness = Witness::open(driver.folder())?;
        let mut stage = Stage::new(Scene::new(driver), witness, secret);
        let findings = self.conduct(&mut stage, selection, progress).await;
        let findings = match findings {
            Ok(findings) => Ok(findings),
            Err(Halt::Broken(error)) => Err(error),
            Err(Halt::Cannot(why)) => Err(stage
                .scene
                .driver
                .explain(format!("the driver cannot set up a call: {why}"))
                .await),
            Err(Halt::Mismatch(_)) => unreachable!("a mismatch ends only its check"),
        };
        stage.scene.driver.stop(findings.is_ok()).await;
        findings
    }

    async fn conduct(
        &self,
        stage: &mut Stage,
        selection: Selection,
        progress: Progress<'_>,
    ) -> Result<Findings, Halt> {
        #[derive(Deserialize)]
        struct Started {
            name: String,
            version: String,
        }
        progress(0, selection.chosen.len(), "starting the host");
        let (folder, agent) =
            (stage.scene.driver.folder().join("host"), stage.witness.agent.clone());
        std::fs::create_dir(&folder)?;
        let start = Request::Start { protocol: VERSION, folder, agent };
        let Started { name, version } = stage.scene.driver.ask(start).await?;
        stage.generation = stage.await_host().await?;
        let note = match stage.generation {
            Generation::Revised => None,
            Generation::Old => Some(
                "This host predates the contract: it serves the old RPC and lacks the new one."
                    .into(),
            ),
            Generation::Unready => {
                Some(format!("This host served neither RPC in its first {CALL_WAIT:?}."))
            }
        };

        let mut checks = Vec::new();
        for (done, check) in selection.chosen.iter().enumerate() {
            progress(done, selection.chosen.len(), check.id);
            checks.push(self.check(stage, check).await?);
        }
        let subject = Subject { kind: "host", name, version };
        let steps = checks.iter().flat_map(|check| &check.steps);
        let left_out = steps.filter(|step| step.action.starts_with(LEFT_OUT)).count();
        let gaps = format!(
            "The driver cannot do {left_out} steps of the random sequences, so they were left out."
        );
        let notes = note.into_iter().chain((left_out > 0).then_some(gaps)).collect();
        Ok(Findings { subject, seed: Some(self.seed), notes, checks, left_out: selection.left_out })
    }

    async fn check(&self, stage: &mut Stage, check: &'static Check) -> Result<Finding, Halt> {
        let mut finding = Finding::new(check);
        let mut replay = format!("--only {}", check.id);
        stage.evidence.clear();
        let played = match check.method {
            _ if stage.generation == Generation::Old && check.criterion != 10 => {
                Err(Halt::Cannot("the host predates the contract".into()))
            }
            Method::Steps(steps) => play(stage, steps).await,
            _ => self.explore(stage, &mut replay).await,
        };
        finding.steps = std::mem::take(&mut stage.evidence);
        match played {
            Ok(()) => {}
            Err(Halt::Cannot(reason)) => finding.skip(reason),
            Err(Halt::Mismatch(criterion)) => {
                if check.id == SEQUENCES {
                    finding.criterion = criterion;
                }
                finding.miss();
                finding.replay = Some(format!("{} {replay}", self.command));
            }
            Err(broken) => return Err(broken),
        }
        Ok(finding)
    }

    async fn explore(&self, stage: &mut Stage, replay: &mut String) -> Result<(), Halt> {
        if let Some(sequence) = &self.replay {
            *replay = format!("--replay {sequence}");
            return sequence.play(stage).await;
        }
        let (mut random, mut evidence) = (fastrand::Rng::with_seed(self.seed.into()), Vec::new());
        for number in 1..=COUNT {
            let mut sequence = Sequence::random(&mut random);
            match sequence.play(stage).await {
                Err(Halt::Mismatch(criterion)) => {
                    let criterion = sequence.shrink(stage, criterion).await?;
                    *replay = format!("--replay {sequence}");
                    return Err(Halt::Mismatch(criterion));
                }
                played => played?,
            }
            evidence.push(Evidence::done(format!("begin sequence {number} afresh")));
            evidence.append(&mut stage.evidence);
        }
        stage.evidence = evidence;
        Ok(())
    }
}

async fn play(stage: &mut Stage, steps: &[Step]) -> Result<(), Halt> {
    stage.reset(steps).await?;
    for step in steps {
        stage.play(*step).await?;
    }
    stage.release().await
}
