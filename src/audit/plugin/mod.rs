//! Audits a plugin.

mod checks;
mod host;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

pub(super) use checks::{CHECKS, Demand, Trial};
use futures_util::future::join_all;
use serde_json::{Map, Value};
use trial::Observed;

use super::check::{Check, Listed, Selection};
use super::report::{Evidence, Finding, Findings, Subject, quote};
use super::{Error, Progress};
use crate::host::plugins::{Store, Trigger};
use crate::package::{FieldKind, Manifest};
use crate::process::Group;

/// A shorter prompt may stand in a log by chance.
const SHORTEST_PROMPT: usize = 4;

/// What to audit, and how.
pub struct Audit {
    /// The plugin's folder or package.
    pub path: PathBuf,
    /// What makes it ask for a completion.
    pub trigger: Trigger,
    /// Its configuration, as a person types it.
    pub settings: Vec<(String, String)>,
    /// The property that holds its preference, if the manifest does not say.
    pub preference: Option<String>,
    /// The text of each completion.
    pub reply: String,
    /// How long it may take to make its first call.
    pub wait: Duration,
    /// How long it must be quiet to count as done.
    pub settle: Duration,
    /// The IDs of the checks and criteria to run, or none for all.
    pub selection: Selection,
}

/// An installed plugin, ready for trials.
struct Bench<'a> {
    audit: &'a Audit,
    plugin: crate::host::plugins::Installed,
    config: Map<String, Value>,
    /// Each property that holds a preference, with the profile that trials save in it.
    preferences: Vec<(String, String)>,
    /// The properties with `format: utility-agent`.
    old_selectors: Vec<String>,
}

impl Audit {
    /// Runs the checks. No process or file is left afterwards.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        let scratch = Group::new(&std::env::temp_dir())?;
        let bench = self.prepare(&Store::open(scratch.folder())?)?;
        let checks =
            CHECKS.iter().map(|(check, ..)| check).filter(|check| bench.is_subject_to(check));
        let checks: Vec<_> = checks.copied().collect();
        let left_out = self.selection.left_out(&checks)?;
        let chosen: Vec<_> = checks.iter().filter(|it| self.selection.includes(it)).collect();

        // The control. Without it a plugin that does nothing would seem to stop when it should.
        progress(0, chosen.len(), "waiting for a first call");
        let control = bench.try_out(Trial::Saved, self.wait).await;
        let control = control.map_err(|cause| format!("the plugin did not start: {cause}"))?;
        progress(1, chosen.len(), "trying it in other circumstances");
        let mut others: BTreeSet<_> = chosen.iter().map(|check| method(check).0).collect();
        others.retain(|trial| *trial != Trial::Saved && !control.heard.calls.is_empty());
        let try_out = async |trial| {
            let brief = matches!(trial, Trial::WrongType | Trial::Unreadable);
            let patience = (control.delay * 2).saturating_add(self.settle);
            let observed = bench.try_out(trial, if brief { patience } else { self.wait }).await;
            (trial, observed)
        };
        let others = BTreeMap::from_iter(join_all(others.into_iter().map(try_out)).await);

        let judge = |check: &&Check| {
            match others.get(&method(check).0).map_or(Ok(&control), Result::as_ref) {
                Ok(observed) => bench.judge(check, observed, &control),
                // Its silence would read as a plugin that stops when it should.
                Err(cause) => {
                    let mut finding = Finding::new(check);
                    finding.skip(format!(
                        "it did not start beside other copies of itself: {}",
                        quote(cause)
                    ));
                    finding
                }
            }
        };
        let manifest = &bench.plugin.manifest;
        let (name, version) = (manifest.id().into(), manifest.version().into());
        let note = "Its manifest has no `format: agent-profile` property, so no preference was \
                    checked. If it keeps one, name it with --preference.";
        Ok(Findings {
            subject: Subject { kind: "plugin", name, version },
            seed: None,
            notes: Vec::from_iter(bench.preferences.is_empty().then(|| note.into())),
            checks: chosen.iter().map(judge).collect(),
            left_out,
        })
    }

    fn prepare(&self, store: &Store) -> Result<Bench<'_>, Error> {
        let plugin = store.install(&self.path)?;
        let (manifest, schema) = (&plugin.manifest, plugin.manifest.schema());
        self.trigger.check(manifest)?;
        if !manifest.agent_invoke() {
            let fix = "add `capabilities: {agent_invoke: true}`, or no host will serve its calls";
            return Err(format!("{} lacks a capability; {fix}", Manifest::FILE).into());
        }
        let declared = schema.fields().filter(|field| field.kind == FieldKind::AgentProfile);
        let names: Vec<_> = match &self.preference {
            Some(name) => vec![name.clone()],
            None => declared.map(|field| field.name).collect(),
        };
        let preferences = names.into_iter().zip(1..);
        let preferences = preferences.map(|(name, n)| (name, format!("audit-profile-{n}")));
        let properties =
            &manifest.document().get("config_schema").unwrap_or(&Value::Null)["properties"];
        let old = schema.fields().filter(|it| properties[&it.name]["format"] == "utility-agent");
        let old_selectors: Vec<_> = old.map(|field| field.name).collect();

        // A utility agent's ID is saved too, to see that it never becomes an override (R14).
        let mut config = Map::new();
        config.extend(old_selectors.iter().map(|it| (it.clone(), "audit-utility-agent".into())));
        config
            .extend(self.settings.iter().map(|(k, text)| (k.clone(), schema.field(k).parse(text))));
        let preferences: Vec<_> = preferences.collect();
        config.extend(preferences.iter().map(|(name, id)| (name.clone(), id.as_str().into())));
        if let Some(field) =
            schema.fields().find(|it| it.required && !config.contains_key(&it.name))
        {
            return Err(format!("the plugin needs --config {}=VALUE", field.name).into());
        }
        Ok(Bench { audit: self, plugin: plugin.clone(), config, preferences, old_selectors })
    }
}

fn method(check: &Check) -> (Trial, Demand) {
    let (_, trial, demand) = CHECKS.iter().find(|it| it.0 == *check).expect("a plugin's check");
    (*trial, *demand)
}

pub(super) fn listing() -> impl Iterator<Item = Listed> {
    CHECKS.iter().map(|&(check, trial, demand)| {
        let steps = vec![trial.to_string(), format!("expect {demand}")];
        Listed { check, subject: "plugin", steps }
    })
}

impl Bench<'_> {
    fn is_subject_to(&self, check: &Check) -> bool {
        let schema = self.plugin.manifest.schema();
        let is_optional = self.preferences.iter().any(|(name, _)| !schema.field(name).required);
        match method(check) {
            (_, Demand::EverySelector) => {
                self.preferences.len() > 1 || !self.old_selectors.is_empty()
            }
            (_, Demand::NoUtilityAgent) => !self.old_selectors.is_empty(),
            (Trial::Absent | Trial::Empty, _) => is_optional,
            _ => check.criterion.number != 9 || !self.preferences.is_empty(),
        }
    }

    fn judge(&self, check: &Check, observed: &Observed, control: &Observed) -> Finding {
        let (mut finding, (trial, demand)) = (Finding::new(check), method(check));
        let calls = &observed.heard.calls;
        if control.heard.calls.is_empty() || (calls.is_empty() && demand != Demand::NoCall) {
            finding.skip(silence(observed));
            return finding;
        }
        if demand == Demand::QuietLog && calls.iter().all(|it| it.prompt.len() < SHORTEST_PROMPT) {
            finding.skip("the prompt is too short to search for; give a longer --body".into());
            return finding;
        }
        let (used, usual) = (overrides(observed), overrides(control));
        let is_saved = |id: &&str| self.preferences.iter().any(|(_, saved)| saved == id);
        let is_passed = |name: &&String| {
            self.config[*name].as_str().is_some_and(|id| !id.is_empty() && used.contains(id))
        };
        let mut happened = describe(observed);
        let holds = match demand {
            Demand::NewRpc => calls.iter().all(|call| call.profile_id.is_some()),
            Demand::Preference => used.iter().all(is_saved),
            Demand::NoOverride => used.iter().all(|id| id.is_empty()),
            Demand::NoUtilityAgent => !self.old_selectors.iter().any(|name| is_passed(&name)),
            Demand::NoCall => calls.is_empty(),
            Demand::SameProfile => used.is_subset(&usual),
            Demand::EverySelector => {
                let selectors = self.preferences.iter().map(|it| &it.0).chain(&self.old_selectors);
                let unused: Vec<_> = selectors.filter(|name| !is_passed(name)).collect();
                happened += &format!("; selectors that reached no call: {unused:?}");
                unused.is_empty()
            }
            Demand::QuietLog => {
                let leak = calls.iter().find_map(|call| leak(&call.prompt, &observed.log));
                let quiet = format!("no prompt in {} bytes", observed.log.len());
                happened = leak.map_or(quiet, |piece| format!("it printed {}", quote(piece)));
                leak.is_none()
            }
        };
        if demand == Demand::NoCall {
            let evidence =
                Evidence::judged(Trial::Saved, "a utility call", describe(control), true);
            finding.steps.push(evidence);
        }
        finding.steps.push(Evidence::judged(trial, demand, happened, holds));
        if !holds {
            finding.miss();
        }
        finding
    }
}

/// What the calls ask for. The old RPC asks for the default, as an empty ID does.
fn overrides(observed: &Observed) -> BTreeSet<&str> {
    observed.heard.calls.iter().map(|call| call.profile_id.as_deref().unwrap_or("")).collect()
}

fn describe(observed: &Observed) -> String {
    let calls = observed.heard.calls.iter().map(|call| match call.profile_id.as_deref() {
        None => "a call of the old RPC".into(),
        Some("") => "a call with no override".into(),
        Some(id) => format!("a call with the override {}", quote(id)),
    });
    let mut calls: Vec<_> = calls.collect();
    calls.dedup();
    calls.truncate(8);
    if calls.is_empty() {
        format!("no utility call, and the trigger got {}", observed.reply)
    } else {
        calls.join(", then ")
    }
}

fn silence(observed: &Observed) -> String {
    let mut reason = describe(observed);
    if !observed.heard.unserved.is_empty() {
        reason += &format!("; the audit does not serve {:?}", observed.heard.unserved);
    }
    reason
}

/// A piece of `prompt` that shows `log` to hold it.
///
/// Loggers escape and cut text, so the prompt is split at whatever they may escape. The start of
/// one long piece is proof. Short pieces are proof only if they are all there.
fn leak<'a>(prompt: &'a str, log: &str) -> Option<&'a str> {
    let pieces = prompt.split(|c: char| c.is_control() || "\"'\\<>&".contains(c)).map(str::trim);
    let pieces = pieces.map(|piece| &piece[..piece.floor_char_boundary(48)]);
    let pieces: Vec<_> = pieces.filter(|piece| !piece.is_empty()).take(200).collect();
    let long = pieces.iter().find(|piece| piece.len() >= 16 && log.contains(**piece));
    let is_whole =
        prompt.len() >= SHORTEST_PROMPT && pieces.iter().all(|piece| log.contains(piece));
    long.or(pieces.first().filter(|_| is_whole)).copied()
}
