//! Sets the switches of [`KNOWN_AGENTS`] for one start of an agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::{Value, json};

use super::known_agents::{KNOWN_AGENTS, KnownAgent, Switch};
use crate::invocation::Agent;

/// Whether the switches of `known` are set for `agent` before it has given its name.
pub(super) fn are_set_unasked(known: &KnownAgent, agent: &Agent) -> bool {
    let mentions = |keyword| agent.command.iter().any(|word| word.contains(keyword));
    known.keyword.is_none_or(mentions)
}

/// Writes the switches that are files into `folder`, and returns those that are variables. `name`
/// is what an earlier start of the agent called itself.
pub(super) fn set(
    agent: &Agent,
    name: Option<&str>,
    folder: &Path,
) -> io::Result<BTreeMap<String, OsString>> {
    let applies = |it: &&KnownAgent| name == Some(it.name) || are_set_unasked(it, agent);
    let mut variables = BTreeMap::new();
    let (mut objects, mut files) = (BTreeMap::new(), BTreeMap::<_, Value>::new());
    for switch in KNOWN_AGENTS.iter().filter(applies).flat_map(|it| it.switches(agent)) {
        let mut set = |name: &str, value: OsString| variables.insert(name.to_owned(), value);
        match *switch {
            Switch::Force(name, value) => drop(set(name, value.into())),
            Switch::Default(name, value) => {
                set(name, own_value(agent, name).unwrap_or(value.into()));
            }
            Switch::Folder(name) => drop(set(name, folder.into())),
            // A value that cannot be merged matters only to the agent that reads it: see `check`.
            Switch::Merge(name, ours) => {
                if let Some(merged) = objects.entry(name).or_insert_with(|| own_object(agent, name))
                {
                    merge(merged, parse(ours));
                    set(name, merged.to_string().into());
                }
            }
            Switch::Wrap { variable, program, arguments } => {
                let (script, wrapped) =
                    (folder.join(format!(".{program}")), format!("{variable}_OWN"));
                let mut options = OpenOptions::new();
                options.write(true).create(true).truncate(true).mode(0o700);
                writeln!(
                    options.open(&script)?,
                    "#!/bin/sh\nexec \"${wrapped}\" {arguments} \"$@\""
                )?;
                set(&wrapped, own_value(agent, variable).unwrap_or(program.into()));
                set(variable, script.into());
            }
            Switch::File(name, ours) => merge(files.entry(name).or_default(), parse(ours)),
            Switch::Meta(_) => {}
        }
    }
    for (name, content) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content.to_string())?;
    }
    Ok(variables)
}

/// The `_meta` for `session/new`. Agents ignore the parts that are not theirs.
pub(super) fn session_meta(agent: &Agent) -> Value {
    let mut meta = Value::Null;
    for switch in KNOWN_AGENTS.iter().flat_map(|known| known.switches(agent)) {
        if let Switch::Meta(ours) = switch {
            merge(&mut meta, parse(ours));
        }
    }
    meta
}

/// Fails if one of the switches that turn the tools of `known` off could not be set.
pub(super) fn check(known: &KnownAgent, agent: &Agent) -> Result<(), String> {
    known.tool_free.iter().try_for_each(|switch| match switch {
        Switch::Merge(name, _) if !agent.allow_tools && own_object(agent, name).is_none() => Err(format!(
            "its tools cannot be turned off, since {name} is not a JSON object; write it as plain \
             JSON, without comments"
        )),
        _ => Ok(()),
    })
}

/// The profile's value of a variable, or else the host's.
fn own_value(agent: &Agent, name: &str) -> Option<OsString> {
    let value = agent.env.get(name).map(Into::into).or_else(|| std::env::var_os(name));
    value.filter(|value| !value.is_empty())
}

fn own_object(agent: &Agent, name: &str) -> Option<Value> {
    let Some(own) = own_value(agent, name) else { return Some(json!({})) };
    serde_json::from_str(own.to_str()?).ok().filter(Value::is_object)
}

fn parse(switch: &str) -> Value {
    serde_json::from_str(switch).expect("the table holds JSON")
}

/// Where the two disagree, `ours` wins.
fn merge(theirs: &mut Value, ours: Value) {
    match (theirs, ours) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for (key, value) in ours {
                merge(theirs.entry(key).or_insert(Value::Null), value);
            }
        }
        (theirs, ours) => *theirs = ours,
    }
}
