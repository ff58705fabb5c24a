//! The named requests as a file, for a host's own tests. `docs/fuzzing.md` describes it.

use serde_json::{Map, Value, json};

use super::describe;
use super::generate::named::{self, Named};
use super::input::{Case, Profiles};
use crate::spec::wire::{Duty, Frame};

const VERSION: u32 = 1;

/// The file's content.
pub fn vectors() -> Value {
    let profiles = Profiles::names();
    let vector = |Named { name, input }| vector(name, &Case::new(input, &profiles));
    json!({
        "version": VERSION,
        "service": "kandev.plugin.v1.Host",
        "default": profiles.default,
        "profiles": [profiles.default, profiles.other],
        "vectors": named::vectors(&profiles).into_iter().map(vector).collect::<Vec<_>>(),
    })
}

fn vector(name: String, case: &Case) -> Value {
    let Case { input, reading, allowed, .. } = case;
    let advisory = reading.features.duty() == Duty::ShouldRefuse;
    let run = allowed.run.as_ref().map(|run| {
        json!({"outcome": "run", "profile": run.profile, "prompt": run.prompt, "advisory": advisory})
    });
    let codes: Vec<_> = match allowed.refusal.codes() {
        Some(codes) => codes.iter().map(|code| *code as i32).collect(),
        None => (1..=tonic::Code::Unauthenticated as i32).collect(),
    };
    let refusal = (!codes.is_empty()).then(|| json!({"outcome": "refuse", "codes": codes}));
    let request = &input.request;
    let headers = request.headers.iter();
    let headers =
        headers.map(|(name, value)| (name.clone(), String::from_utf8_lossy(value).into()));
    let message = Frame::only_message(&request.body).filter(|_| request.headers.is_empty());
    json!({
        "name": name,
        "rpc": request.rpc.method(),
        "permitted": input.permitted,
        "headers": headers.collect::<Map<_, _>>(),
        "hex": hex::encode(&request.body),
        "message_only": message.is_some(),
        "allowed": run.into_iter().chain(refusal).collect::<Vec<_>>(),
        "reason": describe::reason(case),
    })
}
