//! Puts an input, its right outcomes and what happened into words.

use super::history::{AgentRun, Ending, Response};
use super::input::{Case, Input, Profiles, gunzip};
use super::judge::{Symptom, Violation, answer};
use super::replay::hex_with_runs;
use crate::audit::report::Evidence;
use crate::audit::text::quote;
use crate::spec::wire::{Duty, Features, Field, Frame, Rpc};

const MAX_SHOWN_FIELDS: usize = 12;
const MAX_SHOWN_DIGITS: usize = 400;

/// Names a finding, the same way in every run. Baselines hold these words.
pub(super) fn finding(symptom: Symptom, case: &Case) -> String {
    match (symptom, case.reading.features.iter().next_back()) {
        (Symptom::Lenient, Some(damage)) => format!("runs a request with {}", damage.text()),
        _ => finding_of(symptom, &case.shape().text()),
    }
}

/// The same, for a request that is described in other words than by its shape.
pub(super) fn finding_of(symptom: Symptom, request: &str) -> String {
    let action = match symptom {
        Symptom::RunsWithoutPermission => "skips the permission check for",
        Symptom::RunsMalformed | Symptom::Lenient => "does not refuse",
        Symptom::RunsWrongProfile => "runs the wrong profile for",
        Symptom::LooksUpWrongId => "looks up the wrong ID for",
        Symptom::ChangesPrompt => "changes the prompt of",
        Symptom::ChangesDirectory => "takes a directory from",
        Symptom::RunsTwice => "runs twice for",
        Symptom::RunsThenRefuses => "runs and then refuses",
        Symptom::RunsUnasked => "runs an agent after it has refused",
        Symptom::WrongAnswer => "gives an answer that is not the agent's to",
        Symptom::WrongError => "gives a wrong error for",
        Symptom::MissesDeadline => "overruns the deadline of",
        Symptom::Hangs => "never answers",
        Symptom::StopsServing => "stops serving after",
    };
    format!("{action} {request}")
}

/// The steps that send `input`.
pub(super) fn sending(input: &Input) -> Vec<Evidence> {
    let Input { permitted, request, splits } = input;
    let permission = if *permitted { "with" } else { "without" };
    let mut call = format!("call {} from a plugin {permission} permission", request.rpc.method());
    for (name, value) in &request.headers {
        call += &format!(", with {name}: {}", bytes(value));
    }
    if !splits.is_empty() {
        call += &format!(", in pieces of {splits:?} bytes and the rest");
    }
    let body = format!("the body, {} bytes: {}", request.body.len(), hex(&request.body));
    let decoded = format!("decoded: {}", frames(request.rpc, &request.body));
    [call, body, decoded].map(Evidence::done).into()
}

/// The step that shows `violation`.
pub(super) fn outcome(case: &Case, violation: &Violation, profiles: &Profiles) -> Evidence {
    let Violation { symptom, response, runs, .. } = violation;
    if *symptom == Symptom::StopsServing {
        return Evidence::judged("make a plain call", "an answer", ending(response), false);
    }
    if *symptom == Symptom::RunsUnasked {
        let expected = "only the prompts of open requests run";
        return Evidence::judged(
            "see what the agents got",
            expected,
            what_ran(runs, profiles),
            false,
        );
    }
    let mut expected = allowed(case, profiles);
    if *symptom == Symptom::Lenient {
        expected = "an error, and nothing runs".into();
    } else if *symptom == Symptom::MissesDeadline {
        expected = "DeadlineExceeded, since this profile's agent needs much longer".into();
    }
    let happened = format!("{}; {}", ending(response), what_ran(runs, profiles));
    Evidence::judged("see what the plugin and the agents got", expected, happened, false)
}

fn what_ran(runs: &[AgentRun], profiles: &Profiles) -> String {
    let each = runs
        .iter()
        .take(3)
        .map(|run| format!("{} ran {}", profile(&run.profile, profiles), quote(&run.prompt)));
    if runs.is_empty() { "nothing ran".into() } else { each.collect::<Vec<_>>().join(", and ") }
}

/// The right outcomes of `case`.
fn allowed(case: &Case, profiles: &Profiles) -> String {
    let refusal = match case.allowed.refusal.codes() {
        None => Some("an error, and nothing runs".into()),
        Some([]) => None,
        Some([code, ..]) => Some(format!("{code:?}, and nothing runs")),
    };
    let run =
        case.allowed.run.as_ref().map(|run| {
            format!("{} runs {} once", profile(&run.profile, profiles), quote(&run.prompt))
        });
    run.into_iter().chain(refusal).collect::<Vec<_>>().join("; or ")
}

/// Why `case` has those outcomes.
pub(super) fn reason(case: &Case) -> String {
    let duty = match case.reading.features.duty() {
        Duty::Serve => "must take it for the call that it encodes",
        Duty::ServeOrRefuse => "may take it for the call that it encodes, or refuse it",
        Duty::ShouldRefuse => "should refuse it, and may read it as Go's libraries do",
        Duty::Refuse => "must refuse it",
    };
    format!("This is {}. A host {duty}.", case.shape().text())
}

fn profile(id: &str, profiles: &Profiles) -> String {
    let kind = if id == profiles.default { "the default profile" } else { "profile" };
    format!("{kind} {}", quote(id))
}

fn ending(response: &Response) -> String {
    let message = quote(&String::from_utf8_lossy(&response.content));
    match response.ending() {
        Ending::Unanswered => "no reply".into(),
        Ending::Reset => format!("the stream or the connection broke: {message}"),
        Ending::Status if response.is_ok() => {
            format!(
                "OK {}",
                answer(response).map_or("with a malformed body".into(), |it| quote(&it))
            )
        }
        Ending::Status => format!("{} {message}", response.label()),
    }
}

fn hex(bytes: &[u8]) -> String {
    let digits = hex_with_runs(bytes);
    match digits.len() {
        0 => "none".into(),
        1..=MAX_SHOWN_DIGITS => digits,
        _ => format!("{}...", &digits[..MAX_SHOWN_DIGITS]),
    }
}

fn bytes(value: &[u8]) -> String {
    str::from_utf8(value).map_or_else(|_| format!("0x{}", hex(value)), quote)
}

fn frames(rpc: Rpc, body: &[u8]) -> String {
    let Some(Frame { flag, length, message, rest }) = Frame::first(body) else {
        return "no whole frame".into();
    };
    let content = match (flag == 1).then(|| gunzip(message)).flatten() {
        Some(message) => format!("gzip of {}", fields(rpc, &message)),
        None => fields(rpc, message),
    };
    let mut text = format!("flag {flag}, length {length} {{ {content} }}");
    match Frame::only_message(rest) {
        Some(second) => text += &format!(", then a second message {{ {} }}", fields(rpc, second)),
        None if rest.is_empty() => {}
        None => text += &format!(", then 0x{}", hex(rest)),
    }
    text
}

fn fields(rpc: Rpc, mut message: &[u8]) -> String {
    let (mut shown, mut depth) = (Vec::new(), 0_usize);
    while !message.is_empty() {
        if shown.len() == MAX_SHOWN_FIELDS {
            shown.push(format!("{} more bytes", message.len()));
            break;
        }
        let before = message;
        let Field { number, wire_type, value } =
            match Field::take(&mut message, &mut Features::default()) {
                Ok(field) => field,
                Err(defect) => {
                    shown.push(format!("{}: 0x{}", defect.text(), hex(message)));
                    break;
                }
            };
        let (encoded, mut count) = (&before[..before.len() - message.len()], 1);
        while let Some(rest) = message.strip_prefix(encoded) {
            (message, count) = (rest, count + 1);
        }
        let name = rpc.field_name(number).filter(|_| depth == 0);
        let name = name.map_or_else(|| format!("field {number}"), String::from);
        let text = match wire_type {
            Field::BYTES => format!("{name} = {}", bytes(value)),
            Field::START_GROUP => format!("{name} starts a group"),
            Field::END_GROUP => format!("{name} ends a group"),
            Field::VARINT => format!("{name} = varint 0x{}", hex(value)),
            _ => format!("{name} = fixed 0x{}", hex(value)),
        };
        shown.push(if count > 1 { format!("{text} ({count} times)") } else { text });
        match wire_type {
            Field::START_GROUP => depth += count,
            Field::END_GROUP => depth = depth.saturating_sub(count),
            _ => {}
        }
    }
    shown.join(", ")
}
