//! Takes one plugin through the stages of an audit.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::Semaphore;

use super::checks::Duty;
use super::history::History;
use super::judge::{judge, scenario_mismatches, traits_of};
use super::run::{Player, Timing, file_sizes, read_new_files};
use super::scenario::{self, Traits, Trial};
use super::subject::Subject;
use crate::audit::check::Selection;
use crate::audit::report::{self, CheckResult, Findings};
use crate::audit::{Error, Progress};
use crate::host::plugins::{Installed, OutputSink, Store};
use crate::host::scenario::{Placeholders, Scenario, StandIns, Target};
use crate::process::{Group, make_room_for_children};

/// A trial spends most of its time watching, so many fit on one processor.
const JOBS: usize = 96;
const SAMPLE_TEXT: &str = "Buy oat milk before noon, and ask Priya whether Thursday suits her.";

/// What to audit, and how.
pub struct Audit {
    /// The plugin's folder or package.
    pub path: PathBuf,
    /// What makes it ask for a completion.
    pub scenario: Scenario,
    /// More of its configuration, as a person types it.
    pub settings: Vec<(String, String)>,
    /// How long it may take to make its first call.
    pub wait: Duration,
    /// How long it must be quiet to count as done.
    pub settle: Duration,
    /// How many copies of it may run at once, if not the usual number.
    pub jobs: Option<NonZeroUsize>,
    /// Whether to try only the commonest circumstances.
    pub quick: bool,
    /// Takes what it prints in its first run.
    pub output: Option<OutputSink>,
    /// The checks to run.
    pub selection: Selection,
}

/// A plugin that is installed for the length of an audit.
struct Prepared {
    subject: Subject,
    plugin: Installed,
    stand_ins: StandIns,
    _scratch: Group,
}

impl Audit {
    /// Runs the checks. No process or file is left afterwards.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        let since = Instant::now();
        let mut prepared = self.prepare()?;
        let duties: Vec<_> =
            Duty::ALL.iter().copied().filter(|it| prepared.subject.has(*it)).collect();
        let left_out =
            self.selection.left_out(&Vec::from_iter(duties.iter().map(|it| it.check())))?;
        let duties: Vec<_> =
            duties.into_iter().filter(|it| self.selection.includes(&it.check())).collect();
        let installed_files = file_sizes(&prepared.plugin.folder);

        progress(0, 1, "waiting for a first call");
        let written = prepared.subject.scenario.trigger.clone();
        let takes_body = !matches!(written.target, Target::Command(_) | Target::Nothing)
            && written.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case("POST"));
        let mut probed = None;
        if written.body.is_empty() && takes_body && prepared.subject.scenario.expect.is_none() {
            // A good plugin may ask nothing about nothing. This body is both JSON and text.
            prepared.subject.scenario.trigger.body =
                json!({"text": SAMPLE_TEXT}).to_string().into();
            probed = Some(self.probe(&prepared).await?).filter(|(traits, _)| traits.calls > 0);
        }
        let (traits, mut histories) = match probed {
            Some(probed) => probed,
            None => {
                prepared.subject.scenario.trigger = written;
                self.probe(&prepared).await?
            }
        };

        let subject = &prepared.subject;
        let mut trials =
            if traits.calls > 0 { scenario::generate(subject, &traits) } else { Vec::new() };
        trials.extend(subject.has(Duty::Scenario).then(|| scenario::as_written(subject)));
        trials.retain(|it| {
            (it.is_essential || !self.quick) && duties.iter().any(|duty| it.bears_on(*duty))
        });
        let player = self.player(&prepared, Some(traits.clone()));
        histories.extend(self.play_all(&player, trials, progress).await);
        read_new_files(
            &mut histories[0],
            (&prepared.plugin.folder, "(its own folder)"),
            &installed_files,
        );

        let (name, version) = (subject.manifest.id().into(), subject.manifest.version().into());
        let mut checks = judge(subject, &traits, &prepared.stand_ins.names(), &histories, &duties);
        CheckResult::share_time(&mut checks, since.elapsed());
        Ok(Findings {
            exploration: None,
            subject: report::Subject { kind: "plugin", name, version },
            seed: None,
            notes: self.notes(subject, &traits, histories.len()),
            checks,
            left_out,
        })
    }

    /// Plays the scenario once, as it is written. Returns each way in which the plugin differed.
    pub async fn test(&self) -> Result<Vec<String>, Error> {
        if self.scenario.trigger.target == Target::Nothing && self.scenario.expect.is_none() {
            return Err("it has no `trigger` and no `expect`, so it would test nothing".into());
        }
        let prepared = self.prepare()?;
        let trial = scenario::as_written(&prepared.subject);
        let history = self.player(&prepared, None).play(trial, self.output.clone()).await;
        Ok(scenario_mismatches(&prepared.subject, &started(history)?))
    }

    fn prepare(&self) -> Result<Prepared, Error> {
        let scratch = Group::new(&std::env::temp_dir())?;
        let plugin = Store::open(scratch.folder())?.install(&self.path)?;
        let (manifest, mut scenario) = (&plugin.manifest, self.scenario.clone());
        let settings = self.settings.iter();
        scenario.config.extend(
            settings.map(|(key, text)| (key.clone(), manifest.schema().field(key).parse(text))),
        );
        for request in scenario.requests() {
            if let Some(trigger) = request.trigger(&Placeholders::default())? {
                trigger.check(manifest)?;
            }
        }
        let stand_ins = StandIns::new(&scenario)?;
        Ok(Prepared {
            subject: Subject::new(manifest.clone(), scenario)?,
            plugin,
            stand_ins,
            _scratch: scratch,
        })
    }

    fn player<'a>(&self, prepared: &'a Prepared, traits: Option<Traits>) -> Player<'a> {
        let Prepared { subject, plugin, stand_ins, .. } = prepared;
        let processors = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let timing = Timing { wait: self.wait, settle: self.settle };
        Player {
            subject,
            plugin,
            stand_ins,
            timing,
            traits,
            starts: Semaphore::new(4 * processors),
        }
    }

    /// Sees what the plugin does when all goes well, with its preference and then with none.
    async fn probe(&self, prepared: &Prepared) -> Result<(Traits, Vec<History>), Error> {
        let subject = &prepared.subject;
        let control =
            self.player(prepared, None).play(scenario::control(), self.output.clone()).await;
        let mut histories = vec![started(control)?];
        let mut traits = traits_of(subject, &histories[0]);
        if traits.calls > 0 && !traits.repeats && traits.text.is_some() {
            let varied = Traits { needs_new_text: true, ..traits.clone() };
            let control =
                self.player(prepared, Some(varied.clone())).play(scenario::control(), None).await;
            let Traits { repeats, reads_each_time, .. } = traits_of(subject, &control);
            if repeats {
                traits = Traits { repeats, reads_each_time, ..varied };
            }
        }
        if traits.calls > 0 && subject.may_lack_preference() {
            let player = self.player(prepared, Some(traits.clone()));
            let history = player.play(scenario::without_preference(), None).await;
            traits.calls_without_preference = history.calls().next().is_some();
            histories.push(history);
        }
        Ok((traits, histories))
    }

    async fn play_all(
        &self,
        player: &Player<'_>,
        trials: Vec<Trial>,
        progress: Progress<'_>,
    ) -> Vec<History> {
        make_room_for_children();
        // Copies that share one outside service would take each other's messages.
        let Scenario { trigger, service, .. } = &player.subject.scenario;
        let is_shared = matches!(trigger.target, Target::Command(_)) && service.is_none()
            || service.is_some() && !player.subject.scenario.mentions_port();
        let jobs =
            self.jobs.map_or(if is_shared { 1 } else { JOBS }, |jobs| jobs.get().min(trials.len()));
        let (slots, done, total) = (Semaphore::new(jobs), Cell::new(0), trials.len());
        let play = async |(index, trial): (usize, Trial)| {
            let _slot = slots.acquire().await;
            let history = player.play(trial, None).await;
            done.set(done.get() + 1);
            progress(done.get(), total, &history.trial.label);
            (index, history)
        };
        // The slow ones start first, so that they end with the rest.
        let (slow, brief): (Vec<_>, Vec<_>) =
            trials.into_iter().enumerate().partition(|(_, it)| it.is_slow());
        let mut played = join_all(slow.into_iter().chain(brief).map(play)).await;
        played.sort_by_key(|(index, _)| *index);

        let mut histories: Vec<_> = played.into_iter().map(|(_, history)| history).collect();
        // It may need something that only one copy can have, such as a port.
        for history in histories.iter_mut().filter(|it| it.start_failure().is_some()) {
            *history = player.play(history.trial.clone(), None).await;
            if history.start_failure().is_some() {
                break;
            }
        }
        histories
    }

    fn notes(&self, subject: &Subject, traits: &Traits, trials: usize) -> Vec<String> {
        let mut notes = Vec::new();
        if self.quick {
            notes.push(format!(
                "A quick audit: only the {trials} commonest circumstances were tried."
            ));
        }
        if traits.calls > 0 && !traits.repeats {
            let note = "A second trigger caused no call, so only the first request of each process \
                        was judged. If it ignores what it has seen, put ${n} into the trigger.";
            notes.push(note.into());
        }
        if !subject.has_preference() {
            let note = "No `format: agent-profile` property holds a preference, so none was checked. \
                        If it keeps one, name it with --preference.";
            notes.push(note.into());
        }
        if let Err(error) = subject.manifest.schema().check(&subject.config) {
            notes.push(format!("No host would save this configuration: {error}"));
        }
        notes
    }
}

fn started(history: History) -> Result<History, Error> {
    match history.start_failure() {
        Some(cause) => Err(format!("the plugin did not start: {cause}").into()),
        None => Ok(history),
    }
}
