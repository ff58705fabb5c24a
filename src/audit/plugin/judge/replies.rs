//! Judges whether a plugin's replies let its user tell an outage from a wrong setting (.7).

use tonic::Code;

use super::offence::Offence;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::plugin::scenario::{CALL, Fault, Traits};
use crate::spec::{Cause, Failure};

/// A reply with one of these sends its reader to the configuration.
const BLAMING_WORDS: [&str; 5] = ["setting", "configur", "eligible", "choose", "select"];
/// Unless it has one of these too.
const HEDGING_WORDS: [&str; 3] = ["again", "later", "retry"];

/// The offence of `history`, if the plugin replies to an operational failure there as it does to a
/// refusal in another of `histories`. The first of those is the control.
pub(super) fn offence(
    traits: &Traits,
    histories: &[History],
    history: &History,
) -> Option<Offence> {
    let (code, reply) = first_failure(history).filter(|_| traits.calls_before_reply)?;
    let is_operational = |it| Cause::Operational(it).accepts_code(code as i32);
    let mut refusals = histories.iter().filter_map(first_failure);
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

/// The code with which the first request's call was failed, and the plugin's reply to that request.
fn first_failure(history: &History) -> Option<(Code, &Reply)> {
    let Fault::Error(error) = history.trial.faults_of(CALL).next()? else { return None };
    let is_failure = |it: &Event| matches!(it, Event::Injected(method) if method == CALL);
    let mut later = history.requests().next()?.iter().skip_while(|it| !is_failure(it));
    later.find_map(|it| if let Event::Reply(reply) = it { Some((error.code, reply)) } else { None })
}

fn blames_configuration(reply: &Reply) -> bool {
    let text = reply.to_string().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    matches!(reply, Reply::Http { status: 412, .. }) || has(&BLAMING_WORDS) && !has(&HEDGING_WORDS)
}
