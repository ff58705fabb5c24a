//! The terminal form of `plugin config ID edit`.

use std::io::{self, IsTerminal};

use inquire::{InquireError, Password, PasswordDisplayMode, Select, Text};
use serde_json::Value;

use super::Outcome;
use super::output::{message, one_line};
use crate::host::plugins::{Choice, picker};
use crate::invocation::{Error, Profile};
use crate::package::{Changes, Field, FieldKind, Manifest, is_vault_reference};
use crate::process::MASK;
use crate::protocol::grpc::Config;

type Eligible = Result<Vec<Profile>, Error>;

/// Asks for each field in turn. Returns what changed on Save, and `None` on Discard (R13).
pub(super) fn edit(
    plugin: &Manifest,
    saved: &Config,
    eligible: &Eligible,
) -> Outcome<Option<Changes>> {
    let id = plugin.id();
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(format!(
            "the form needs a terminal; use `utility-host plugin config {id} set K=V`"
        )
        .into());
    }
    if let Err(error) = eligible {
        message(format_args!("warning: cannot list the profiles: {error}"));
    }
    match fill_in(plugin, saved, eligible) {
        Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => Ok(None),
        outcome => Ok(outcome?),
    }
}

fn fill_in(
    plugin: &Manifest,
    saved: &Config,
    eligible: &Eligible,
) -> Result<Option<Changes>, InquireError> {
    let (schema, mut draft) = (plugin.schema(), saved.clone());
    loop {
        for field in schema.fields() {
            match ask(&field, draft.get(&field.name), eligible)? {
                Some(value) => draft.insert(field.name, value),
                None => draft.shift_remove(&field.name),
            };
        }
        let first = match schema.check(&draft) {
            Ok(()) => "Save",
            Err(fault) => {
                message(fault);
                "Edit again"
            }
        };
        match Select::new("Finish", vec![first, "Discard"]).prompt()? {
            "Save" => break,
            "Discard" => return Ok(None),
            _ => {}
        }
    }
    // Only what changed, so that a `set` made meanwhile is not lost.
    let changed = schema.fields().filter(|field| draft.get(&field.name) != saved.get(&field.name));
    Ok(Some(changed.map(|field| (field.name.clone(), draft.get(&field.name).cloned())).collect()))
}

/// The field's new value. Enter alone keeps the one that it has.
fn ask(
    field: &Field,
    current: Option<&Value>,
    eligible: &Eligible,
) -> Result<Option<Value>, InquireError> {
    let (title, help) = (one_line(&field.title), one_line(field.description.trim()));
    let help = Some(help.as_str()).filter(|help| !help.is_empty());
    if field.secret {
        let mut prompt = Password::new(&title).without_confirmation();
        prompt.formatter = &|typed| if typed.is_empty() { "(unchanged)" } else { MASK }.into();
        prompt.help_message = match current {
            Some(saved) if is_vault_reference(saved) => {
                Some("An unresolved reference to Kandev's vault is saved. Type the secret again.")
            }
            Some(_) => Some("A value is saved. Enter keeps it."),
            None => help,
        };
        let typed = prompt.with_display_mode(PasswordDisplayMode::Hidden).prompt()?;
        return Ok(if typed.is_empty() { current.cloned() } else { Some(field.parse(&typed)) });
    }
    let (choices, start) = match &field.kind {
        FieldKind::AgentProfile => picker(field, current, eligible),
        FieldKind::OneOf(values) => one_of(field, values, current),
        FieldKind::Text | FieldKind::Json => {
            let shown = one_line(&current.map(plain).unwrap_or_default());
            let mut prompt = Text::new(&title).with_initial_value(&shown);
            prompt.help_message = help;
            return Ok(match prompt.prompt()? {
                typed if typed == shown => current.cloned(),
                typed => (!typed.is_empty()).then(|| field.parse(&typed)),
            });
        }
    };
    if choices.is_empty() {
        message(format_args!("{title}: there is nothing to choose from"));
        return Ok(current.cloned());
    }
    let labels = choices.iter().map(|choice| one_line(&choice.label)).collect();
    let mut prompt = Select::new(&title, labels).with_starting_cursor(start);
    prompt.help_message = help.or(prompt.help_message);
    Ok(choices[prompt.raw_prompt()?.index].value.clone())
}

fn one_of(field: &Field, values: &[Value], current: Option<&Value>) -> (Vec<Choice>, usize) {
    let unset = (!field.required).then(|| Choice { label: "Not set".into(), value: None });
    let offered = values.iter().chain(current.filter(|value| !values.contains(value)));
    let offered = offered.map(|value| Choice { label: plain(value), value: Some(value.clone()) });
    let choices: Vec<_> = unset.into_iter().chain(offered).collect();
    let start = choices.iter().position(|choice| choice.value.as_ref() == current);
    (choices, start.unwrap_or(0))
}

/// A value as a person would type it.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
