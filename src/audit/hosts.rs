//! Audits a host.

use super::check::{Check, Selection};
use super::checks::{self, Named, SEQUENCES};
use super::driver::Driver;
use super::halt::Halt;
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
    /// How to start the driver.
    pub launch: super::driver::Launch,
    /// The command line that starts this audit, less its seed and selection.
    pub command: String,
    /// Decides the random sequences.
    pub seed: u32,
    /// The checks to run.
    pub selection: Selection,
    /// A sequence to play in place of every check.
    pub replay: Option<Sequence>,
}

impl Audit {
    /// Runs the checks. No process or file is left afterwards.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        let replayed = self.replay.as_ref().map(|_| Selection { only: vec![SEQUENCES.into()] });
        let all: Vec<_> = checks::for_hosts().map(Named::check).collect();
        let selection = replayed.as_ref().unwrap_or(&self.selection).left_out(&all)?;
        let secret = format!("audit{:08x}", fastrand::u32(..));
        let log = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
        let kept = log.clone();
        let driver = Driver::spawn(&self.launch, move |bytes| kept.lock().unwrap().extend(bytes))?;
        let witness = Witness::open(driver.folder())?;
        let mut stage = Stage::new(Scene::new(driver), witness, secret);
        stage.log = log;
        let findings = self.conduct(&mut stage, selection, progress).await;
        let findings = match findings {
            Ok(findings) => Ok(findings),
            Err(Halt::Broken(error)) => Err(stage.scene.driver.explain(error).await),
            Err(Halt::Cannot(why)) => Err(stage
                .scene
                .driver
                .explain(format!("the driver cannot set up a call: {why}"))
                .await),
            Err(Halt::Mismatch(_)) => unreachable!("a mismatch ends only its check"),
        };
        if findings.is_ok() {
            stage.scene.driver.stop().await;
        }
        stage.scene.driver.end().await;
        findings
    }

    async fn conduct(
        &self,
        stage: &mut Stage,
        not_selected: Vec<Check>,
        progress: Progress<'_>,
    ) -> Result<Findings, Halt> {
        let chosen: Vec<_> =
            checks::for_hosts().filter(|it| !not_selected.contains(&it.check())).collect();
        progress(0, chosen.len(), "starting the host");
        let agent = stage.witness.agent.clone();
        let super::driver::Started { name, version, .. } = stage.scene.driver.start(&agent).await?;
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
        for (done, check) in chosen.iter().enumerate() {
            progress(done, chosen.len(), check.check().id);
            checks.push(self.check(stage, check).await?);
        }
        let subject = Subject { kind: "host", name, version };
        let steps = checks.iter().flat_map(|check| &check.steps);
        let left_out = steps.filter(|step| step.action.starts_with(LEFT_OUT)).count();
        let gaps = format!(
            "The driver cannot do {left_out} steps of the random sequences, so they were left out."
        );
        let notes = note.into_iter().chain((left_out > 0).then_some(gaps)).collect();
        Ok(Findings { subject, seed: Some(self.seed), notes, checks, left_out: not_selected })
    }

    async fn check(&self, stage: &mut Stage, named: &Named) -> Result<Finding, Halt> {
        let check = named.check();
        let mut finding = Finding::new(&check);
        let mut replay = format!("--only {}", check.id);
        stage.evidence.clear();
        let played = match named.steps {
            _ if stage.generation == Generation::Old && check.criterion.number != 10 => {
                Err(Halt::Cannot("the host predates the contract".into()))
            }
            [] => self.explore(stage, &mut replay).await,
            steps => play(stage, steps).await,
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
