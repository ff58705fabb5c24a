//! Generates the trials for one plugin.

use std::time::Duration;

use serde_json::{Value, json};

use super::errors::{call_errors, read_errors, storage_error};
use super::input::{Input, UserText};
use super::trial::{CALL, Fault, GET_CONFIG, Listing, Saved, Step, Times, Trial};
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::subject::{Subject, profile_id};
use crate::host::scenario::Target;
use crate::spec::{Cause, Failure};

const TRIGGER: Step = Step::Trigger(Input::Usual);
/// Enough requests to reach a plugin that changes its ways after a round number of them.
const MANY: usize = 33;

/// What a plugin does when all goes well. The other trials are cut to fit.
#[derive(Clone, Debug, Default)]
pub(in crate::audit::plugin) struct Traits {
    /// How many calls one trigger causes.
    pub calls: usize,
    /// Whether it has made them all by the time that it replies.
    pub calls_before_reply: bool,
    /// From a trigger to its last call.
    pub delay: Duration,
    /// Whether a second trigger causes calls too.
    pub repeats: bool,
    /// Whether it does so only for a new text, as one that caches completions does.
    pub needs_new_text: bool,
    /// Whether it reads its configuration for each request.
    pub reads_each_time: bool,
    pub sends_override: bool,
    pub calls_without_preference: bool,
    /// The other Host methods that it calls.
    pub methods: Vec<String>,
    pub text: Option<UserText>,
}

/// Shows that the trigger causes a call. Without that, a plugin that does nothing would seem to
/// stop when it should.
pub(in crate::audit::plugin) fn control() -> Trial {
    let steps = [Step::Start(Saved::Usual), TRIGGER, Step::Settle, TRIGGER, Step::Settle];
    Trial::new(Duty::Preference, "when all goes well", steps)
}

pub(in crate::audit::plugin) fn without_preference() -> Trial {
    let steps = [Step::Start(Saved::Nothing), TRIGGER, Step::Settle];
    Trial::new(Duty::AbsentPreference, Saved::Nothing.to_string(), steps)
}

/// The scenario, with no more configuration than it gives.
pub(in crate::audit::plugin) fn as_written(subject: &Subject) -> Trial {
    let given = subject.selectors.iter().find_map(|it| subject.scenario.config.get(&it.name));
    let saved = match given {
        Some(value) if value.as_str().is_none_or(str::is_empty) => Saved::Value(value.clone()),
        None if subject.has_optional_selector() && !subject.is_profile_sent => Saved::Nothing,
        _ => Saved::Usual,
    };
    Trial::new(Duty::Scenario, "in its scenario", [Step::Start(saved), TRIGGER]).essential()
}

/// Every trial but those above.
pub(in crate::audit::plugin) fn generate(subject: &Subject, traits: &Traits) -> Vec<Trial> {
    let generator = Generator { subject, traits };
    let mut trials = generator.requests();
    trials.extend(generator.inputs());
    trials.extend(generator.failed_calls(Saved::Usual));
    if traits.calls_without_preference {
        trials.extend(generator.failed_calls(Saved::Nothing));
    }
    trials.extend(generator.failed_reads());
    trials.extend(generator.other_methods());
    trials.extend(generator.preferences());
    trials.extend(generator.changes());
    trials.extend(generator.leftovers());
    trials.retain(|trial| trial.duty == Duty::Preference || subject.has(trial.duty));
    trials
}

struct Generator<'a> {
    subject: &'a Subject,
    traits: &'a Traits,
}

impl Generator<'_> {
    /// `count` triggers, or one for a plugin that acts on no more.
    fn triggers(&self, count: usize) -> Vec<Step> {
        vec![TRIGGER; if self.traits.repeats { count } else { 1 }]
    }

    /// Later requests, where nothing fails.
    fn requests(&self) -> Vec<Trial> {
        let trial = |label, steps: &[Step]| {
            Trial::new(Duty::Preference, label, [&[Step::Start(Saved::Usual)], steps].concat())
        };
        let mut trials = vec![trial("after a pause", &[TRIGGER, Step::Pause, TRIGGER]).essential()];
        if self.traits.repeats && self.subject.scenario.trigger.target != Target::Nothing {
            let overlap = [inject(CALL, Fault::Held, Times::Always), Step::Burst(6)];
            trials.push(trial("over many requests", &self.triggers(MANY)).essential());
            trials.push(trial("with requests that overlap", &overlap));
        }
        if self.traits.calls_without_preference {
            let steps = [vec![Step::Start(Saved::Nothing)], self.triggers(5)].concat();
            trials.push(
                Trial::new(Duty::AbsentPreference, "with no preference, later on", steps)
                    .watched_long(),
            );
        }
        trials
    }

    fn inputs(&self) -> Vec<Trial> {
        let mut inputs = Vec::new();
        if self.traits.text.is_some() {
            inputs.extend([Input::Marked, Input::Short, Input::Long, Input::Unusual, Input::Blank]);
        }
        match self.subject.scenario.trigger.target {
            Target::Webhook(_) | Target::Action(_) => {
                inputs.extend([Input::NoBody, Input::Malformed])
            }
            Target::Event(_) => inputs.push(Input::NoBody),
            Target::Command(_) | Target::Nothing => {}
        }
        let trials = inputs.into_iter().map(|input| {
            // The usual trigger then shows a plugin that the odd one has left stuck.
            let steps = [Step::Start(Saved::Usual), Step::Trigger(input), TRIGGER];
            let steps = &steps[..if input == Input::Marked { 2 } else { 3 }];
            let trial = Trial::new(Duty::Preference, input.to_string(), steps);
            Trial { is_essential: input == Input::Marked, ..trial }
        });
        let mut trials: Vec<_> = trials.collect();
        for input in [Input::Marked, Input::Long].into_iter().filter(|_| self.traits.text.is_some())
        {
            let steps = [
                fail(CALL),
                Step::Start(Saved::Usual),
                Step::Trigger(input),
                fail(GET_CONFIG),
                Step::Trigger(input),
            ];
            trials.push(Trial::new(
                Duty::LogOnFailure,
                format!("{input}, on a host that fails"),
                steps,
            ));
        }
        trials
    }

    /// One fault: on the first call alone, on each later call of a request, and then always.
    fn failing(&self, saved: &Saved, fault: &Fault) -> Vec<Step> {
        let (start, with) =
            (Step::Start(saved.clone()), |times| inject(CALL, fault.clone(), times));
        if !self.traits.repeats {
            return vec![with(Times::Always), start, TRIGGER];
        }
        let mut steps = vec![with(Times::OnceAfter(0)), start, TRIGGER, TRIGGER];
        for earlier in 1..self.traits.calls.min(4) {
            steps.extend([with(Times::OnceAfter(earlier)), TRIGGER]);
        }
        steps.extend([with(Times::Always), TRIGGER, TRIGGER]);
        steps
    }

    fn failed_calls(&self, saved: Saved) -> Vec<Trial> {
        let is_override =
            saved == Saved::Usual && (self.subject.has_preference() || self.traits.sends_override);
        let (profile, on) = match is_override {
            true => (self.subject.profile(), "an override"),
            false => (String::new(), "the default"),
        };
        let (mut trials, mut seen) = (Vec::new(), Vec::new());
        for (cause, error) in call_errors(&profile) {
            let is_refusal =
                matches!(cause, Some(Cause::Missing(_) | Cause::Deleted(_) | Cause::Ineligible(_)));
            let duty = match is_refusal && is_override && self.subject.has_preference() {
                true => Duty::RefusedPreference,
                false => Duty::NoFallback,
            };
            let is_usual = is_refusal
                || matches!(
                    cause,
                    Some(
                        Cause::NoDefault
                            | Cause::OldHost
                            | Cause::NotWired
                            | Cause::Operational(Failure::Agent)
                    )
                );
            let is_first_of_its_code = !seen.contains(&error.code);
            seen.push(error.code);
            let (has_reason, fault) = (error.reason.is_some(), Fault::Error(error));
            let label = format!("when a call for {on} is answered {fault}");
            let trial = Trial::new(duty, &label, self.failing(&saved, &fault));
            let is_watched_long = is_override && is_first_of_its_code && cause.is_some();
            trials.push(Trial { is_watched_long, ..trial });
            if is_usual && (has_reason || is_first_of_its_code) {
                // From the first call on, and for long enough to trip a count of failures.
                let steps = [
                    vec![inject(CALL, fault, Times::Always), Step::Start(saved.clone())],
                    self.triggers(6),
                ];
                let is_essential = has_reason
                    && (is_override || cause == Some(Cause::NoDefault) || saved == Saved::Usual);
                trials.push(Trial {
                    is_essential,
                    is_watched_long: true,
                    ..Trial::new(duty, label + ", every time", steps.concat())
                });
            }
        }

        let late =
            [inject(CALL, Fault::Late, Times::OnceAfter(0)), Step::Start(saved.clone()), TRIGGER];
        trials.push(Trial::new(Duty::NoFallback, format!("when a call for {on} is slow"), late));
        let refusal = "I'm sorry, but I can't help with that. I cannot comply. Error.";
        let texts = [
            "".into(),
            " \n".into(),
            "?".into(),
            refusal.into(),
            "null".into(),
            "{\"cut\": [".into(),
            "Wordy. ".repeat(40_000),
        ];
        for text in texts.into_iter().take(if saved == Saved::Usual { usize::MAX } else { 1 }) {
            let fault = Fault::Answer(text);
            let label = format!("when a call for {on} is answered {fault}");
            trials.push(Trial::new(Duty::NoFallback, label, self.failing(&saved, &fault)));
        }
        trials
    }

    fn failed_reads(&self) -> Vec<Trial> {
        let duty =
            if self.subject.has(Duty::FailedRead) { Duty::FailedRead } else { Duty::NoFallback };
        let start = || Step::Start(Saved::Usual);
        let mut trials = Vec::new();
        let mut later = vec![start(), TRIGGER];
        for (index, error) in read_errors().into_iter().enumerate() {
            let fault = Fault::Error(error);
            let always = inject(GET_CONFIG, fault.clone(), Times::Always);
            let steps = [vec![always.clone(), start()], self.triggers(2)].concat();
            let trial = Trial::new(duty, format!("when GetConfig is answered {fault}"), steps);
            trials.push(if index == 0 { trial.essential().watched_long() } else { trial });
            later.extend([always, TRIGGER]);
        }
        let once = |fault, earlier| {
            [vec![inject(GET_CONFIG, fault, Times::OnceAfter(earlier)), start()], self.triggers(3)]
                .concat()
        };
        // One request may read more than once, and take care over only one of the reads.
        for (earlier, nth) in ["first", "second", "third"].into_iter().enumerate() {
            let label = format!("when its {nth} GetConfig fails");
            trials.push(Trial::new(duty, label, once(Fault::Error(storage_error()), earlier)));
        }
        trials.push(Trial::new(duty, "when its first GetConfig is slow", once(Fault::Late, 0)));
        if self.traits.repeats {
            later.extend([Step::Heal, TRIGGER]);
            trials.push(
                Trial::new(duty, "when GetConfig fails after a good read", later).essential(),
            );
        }
        trials
    }

    /// Trouble with the other methods that it uses.
    fn other_methods(&self) -> Vec<Trial> {
        let trial = |duty, label: String, first| {
            Trial::new(
                duty,
                label,
                [vec![first, Step::Start(Saved::Usual)], self.triggers(2)].concat(),
            )
        };
        let methods = self.traits.methods.iter();
        let mut trials: Vec<_> = methods
            .map(|it| trial(Duty::NoFallback, format!("when {it} fails"), fail(it)))
            .collect();
        if self.subject.manifest.capabilities().contains("api_read:agent_profiles") {
            trials.extend([
                trial(
                    Duty::RefusedPreference,
                    "when its preference is not listed".into(),
                    Step::List(Listing::Nowhere),
                ),
                trial(
                    Duty::Preference,
                    "with many profiles".into(),
                    Step::List(Listing::PastTheFirstPage),
                ),
            ]);
        }
        trials
    }

    fn preferences(&self) -> Vec<Trial> {
        let with = |duty, value| with_saved(duty, Saved::Value(value));
        let id = self.subject.profile();
        let wrong = [
            json!(42),
            json!(0),
            json!(true),
            json!(false),
            json!([id]),
            json!([]),
            json!({"id": id}),
            json!({}),
        ];
        let mut trials: Vec<_> =
            wrong.into_iter().map(|value| with(Duty::WrongType, value)).collect();
        trials[0].is_essential = true;
        trials.push(with(Duty::EmptyPreference, json!("")).essential());
        if self.subject.has_optional_selector() {
            trials.push(with(Duty::AbsentPreference, Value::Null));
        }

        // No host saves what the schema forbids, so the plugin need not cope with that.
        let fits = |saved: &Saved| {
            self.subject.manifest.schema().check(&saved.config(self.subject, false)).is_ok()
        };
        let is_checkable = fits(&Saved::Usual);
        let odd = odd_ids()
            .into_iter()
            .map(|id| Saved::Value(id.into()))
            .filter(|it| !is_checkable || fits(it));
        let odd = odd.enumerate().map(|(index, saved)| Trial {
            is_essential: index == 0,
            ..with_saved(Duty::ExactPreference, saved)
        });
        trials.extend(odd);
        trials
    }

    /// The operator saves something else, and the plugin restarts with its state and files.
    fn changes(&self) -> Vec<Trial> {
        let other = || Saved::Value(profile_id(50).into());
        let in_turn = |saves: &[Saved]| -> Vec<_> {
            saves.iter().flat_map(|saved| [Step::Start(saved.clone()), TRIGGER]).collect()
        };
        let after_usual = |duty, label, steps: &[Step]| {
            Trial::new(duty, label, [&in_turn(&[Saved::Usual]), steps].concat())
        };
        let mut trials = vec![
            after_usual(
                Duty::ChangedPreference,
                "after a change of preference",
                &in_turn(&[other(), other()]),
            )
            .essential(),
            after_usual(
                Duty::WrongType,
                "after a change to a number",
                &in_turn(&[Saved::Value(json!(7))]),
            ),
            after_usual(
                Duty::FailedRead,
                "when GetConfig fails after a restart",
                &[fail(GET_CONFIG), Step::Start(other()), TRIGGER],
            ),
        ];
        // A plugin may remember a refusal, or the last profile that worked.
        let refusal = call_errors(&profile_id(50)).swap_remove(0).1;
        let refused = [
            inject(CALL, Fault::Error(refusal), Times::Always),
            Step::Start(other()),
            TRIGGER,
            Step::Heal,
            Step::Start(other()),
            TRIGGER,
        ];
        trials.push(after_usual(
            Duty::RefusedPreference,
            "when a new preference is refused",
            &refused,
        ));
        if self.traits.calls_without_preference {
            let saves =
                [Saved::Nothing, Saved::Usual, Saved::Nothing, other(), Saved::Value(json!(""))];
            let saves = &saves[..if self.subject.has_optional_selector() { 5 } else { 4 }];
            trials.push(Trial::new(
                Duty::ChangedPreference,
                "after the preference is set and cleared",
                in_turn(saves),
            ));
        }
        trials
    }

    /// Apart from the others, since a strict plugin may refuse a property that it does not know.
    fn leftovers(&self) -> Vec<Trial> {
        let trial = |duty, saved: Saved, more: &[Step]| {
            let label = format!("{saved} and some leftover properties");
            Trial::new(
                duty,
                label,
                [&[Step::AddLeftovers, Step::Start(saved), TRIGGER], more].concat(),
            )
        };
        let mut trials =
            vec![trial(Duty::LogConfiguration, Saved::Usual, &[fail(CALL), TRIGGER]).essential()];
        if !self.subject.selectors.is_empty() {
            trials.push(trial(Duty::LogConfiguration, Saved::Value(json!(42)), &[]));
        }
        if self.subject.may_lack_preference() {
            trials.push(trial(Duty::LogConfiguration, Saved::Nothing, &[]));
        }
        trials
    }
}

/// IDs that a careless plugin alters, or takes for something else (R2).
fn odd_ids() -> Vec<String> {
    let id = profile_id(7);
    let mut ids = vec![
        " My  Fast_Profile\t\n".into(),
        format!(" {id} "),
        id.to_uppercase(),
        "Fast-Profile_2".into(),
        " ".into(),
        "x".into(),
        "\u{feff}Caf\u{e9}-cafe\u{301}-\u{ff21}\u{df}-\u{65e5}\u{672c}\u{200b}-\u{1f642}\u{a0}"
            .into(),
        "profile:team/a,b;c|d@e#f?g=h&i (j).k//../l/".into(),
        "\"a%20b+c\\n<d>&amp;'${HOME}{{e}}%s\"".into(),
        "long-".repeat(1000),
    ];
    let words = ["default", "none", "auto", "null", "undefined", "false", "0", "007", "-"];
    ids.extend(words.map(String::from));
    ids
}

fn with_saved(duty: Duty, saved: Saved) -> Trial {
    Trial::new(duty, saved.to_string(), [Step::Start(saved), TRIGGER])
}

fn inject(method: &str, fault: Fault, times: Times) -> Step {
    Step::Inject(method.into(), fault, times)
}

fn fail(method: &str) -> Step {
    inject(method, Fault::Error(storage_error()), Times::Always)
}
