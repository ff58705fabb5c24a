//! Judges whether a plugin's replies let its user tell an outage from a wrong setting (.7).

use tonic::Code;

use super::offence::Offence;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::plugin::scenario::{CALL, Fault, Traits};
use crate::audit::plugin::subject::Subject;
use crate::spec::{Cause, Failure};

/// A reply with one of these sends its reader to the configuration.
const BLAMING_WORDS: [&str; 5] = ["setting", "configur", "eligible", "choose", "select"];
/// Unless it has one of these too.
const HEDGING_WORDS: [&str; 3] = ["again", "later", "retry"];

/// Whether it has a reply that could say how its call went.
pub(super) fn reports_outcome(subject: &Subject, traits: &Traits) -> bool {
    traits.calls_before_reply || subject.scenario.follow_up.is_some()
}

/// The offence of `history`, if the plugin replies to an operational failure there as it does to a
/// refusal in another of `histories`. The first of those is the control.
pub(super) fn offence(
    subject: &Subject,
    histories: &[History],
    history: &History,
) -> Option<Offence> {
    let (code, reply) = failure(subject, history)?;
    let is_operational = |it| Cause::Operational(it).accepts_code(code as i32);
    let mut refusals = histories.iter().filter_map(|other| failure(subject, other));
    let is_alike = Failure::ALL.into_iter().any(is_operational)
        && refusals.any(|refusal| refusal == (Code::FailedPrecondition, reply))
        // An acknowledgement says nothing of how the call went.
        && histories[0].replies().all(|usual| usual != reply);
    let (duty, kind) = match blames_configuration(reply) {
        true => (Duty::Blame, "blamed its configuration"),
        false => (Duty::FailureKinds, "replied as to a refusal"),
    };
    is_alike.then(|| Offence::new(duty, kind, format!("{reply}, as when its profile is refused")))
}

/// The code with which a call was failed, and the reply that shows what came of it: the next one,
/// or that to the follow-up request.
fn failure<'a>(subject: &Subject, history: &'a History) -> Option<(Code, &'a Reply)> {
    let Fault::Error(error) = history.trial.faults_of(CALL).next()? else { return None };
    let is_failure = |it: &Event| matches!(it, Event::Injected(method) if method == CALL);
    let later = history.events.iter().skip_while(|it| !is_failure(it));
    let mut replies =
        later.filter_map(|it| if let Event::Reply(reply) = it { Some(reply) } else { None });
    let reply = if subject.scenario.follow_up.is_some() { replies.last() } else { replies.next() };
    Some((error.code, reply?))
}

fn blames_configuration(reply: &Reply) -> bool {
    let text = reply.to_string().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    matches!(reply, Reply::Http { status: 412, .. }) || has(&BLAMING_WORDS) && !has(&HEDGING_WORDS)
}
