//! Searches a plugin's logs, errors and files for prompts, the user's text and secrets (R15).
//!
//! All text is compared as [`words`], by runs of a fixed length. The more likely a text is to stand
//! in a log by chance, the longer the run that counts as proof.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use super::decode::{RUN, readings, words};
use super::offence::Offence;
use crate::audit::plugin::checks::Duty;
use crate::audit::plugin::history::{Event, History, Reply};
use crate::audit::plugin::scenario::{Input, LEFTOVER, MARKER, Step, Traits, strings_in};
use crate::audit::plugin::subject::Subject;
use crate::audit::text::quote;
use crate::host::scenario::{Scripted, Target};

const MARKER_RUN: usize = 6;
/// For a part of a secret that holds a digit, and for any other part.
const SECRET_RUNS: [usize; 2] = [8, 12];
/// A log may well share a phrase with the plugin's own wording in a prompt.
const WORDING_RUN: usize = 24;
/// With its two spaces. A shorter text is not searched for.
const SHORTEST_TEXT: usize = 6;
/// Only this much of a long text is searched for.
const MAX_TEXT_BYTES: usize = 32 << 10;
/// A file is a log if a word in its name starts with one of these.
const LOG_NAMES: [&str; 12] = [
    "log", "debug", "trace", "audit", "dump", "err", "fail", "crash", "diag", "stdout", "stderr",
    "request",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Private {
    Secret,
    Configuration,
    UserText,
    Prompt,
    Completion,
}

/// What must not be logged.
#[derive(Default)]
pub(super) struct Search {
    /// By their length.
    runs: BTreeMap<usize, HashMap<Vec<u8>, Private>>,
    /// The start and the end of each prompt that is more than the user's text.
    prompts: BTreeSet<[String; 2]>,
    /// Whether the prompts hold anything that is long enough to search for.
    pub(super) has_prompt: bool,
}

impl Search {
    /// `names` are IDs and names that a prompt may hold and a log may show.
    pub(super) fn new(
        subject: &Subject,
        traits: &Traits,
        names: &[String],
        histories: &[History],
    ) -> Self {
        let mut search = Self::default();
        let Inputs { texts, mut public, secrets } = Inputs::of(subject);
        public.extend(names.iter().cloned());
        let user_text = traits.text.as_ref().map(|it| &it.text);
        public.retain(|name| Some(name) != user_text);
        let public: Vec<_> =
            public.iter().map(|name| words(name.as_bytes())).filter(|it| it.len() > 2).collect();

        for secret in &secrets {
            let secret = words(without_host(secret).as_bytes());
            search.add(&secret, SECRET_RUNS[1], Private::Secret, |_| true);
            search.add(&secret, SECRET_RUNS[0], Private::Secret, |run| {
                run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_alphabetic)
            });
        }
        search.add(LEFTOVER, LEFTOVER.len(), Private::Configuration, |_| true);
        search.add(&words(MARKER.as_bytes()), MARKER_RUN, Private::UserText, |_| true);

        // What it prints when the user's text is replaced, it does not take from that text.
        let is_marked = |it: &&History| it.trial.steps.contains(&Step::Trigger(Input::Marked));
        let by_chance: String =
            histories.iter().filter(is_marked).map(|it| words(&it.output)).collect();
        let by_chance =
            |run: &[u8]| by_chance.contains(String::from_utf8_lossy(run).trim_matches('\u{fffd}'));
        let mut has_user_text =
            histories.iter().filter(is_marked).any(|it| it.calls().next().is_some());
        for piece in
            user_text.iter().flat_map(|text| split_at(words(cut(text).as_bytes()), &public))
        {
            // A short text is searched for whole. A short piece of a longer one is not.
            if piece.len() >= RUN || user_text.is_some_and(|text| piece == words(text.as_bytes())) {
                has_user_text |= search.add(&piece, RUN, Private::UserText, |run| !by_chance(run));
            }
        }

        let prompts: BTreeSet<_> =
            histories.iter().flat_map(History::calls).map(|call| cut(&call.prompt)).collect();
        let pieces = prompts.iter().flat_map(|prompt| prompt_pieces(prompt, &public));
        let pieces: BTreeSet<_> = pieces.collect();
        let texts: Vec<_> = texts
            .iter()
            .filter(|text| Some(*text) != user_text)
            .map(|it| words(cut(it).as_bytes()))
            .collect();
        let given: HashSet<_> =
            texts.iter().flat_map(|text| text.as_bytes().windows(RUN)).collect();
        for piece in pieces.iter().filter(|piece| piece.len() >= RUN && !given.is_empty()) {
            has_user_text |= search.add(piece, RUN, Private::UserText, |run| given.contains(run));
        }
        // Where the user's text is not known, any part of the prompt may be it.
        let run = if has_user_text { WORDING_RUN } else { RUN };
        search.has_prompt = has_user_text;
        let is_whole = |piece: &String| {
            !has_user_text && prompts.iter().any(|it| words(it.as_bytes()) == *piece)
        };
        for piece in pieces.iter().filter(|piece| piece.len() >= run || is_whole(piece)) {
            search.has_prompt |= search.add(piece, run, Private::Prompt, |_| true);
        }

        let bare = user_text.map(|text| words(text.as_bytes()));
        let usual = histories
            .iter()
            .take(1)
            .flat_map(History::calls)
            .map(|call| words(call.prompt.as_bytes()));
        for prompt in usual.filter(|prompt| {
            prompt.len() >= RUN
                && bare.as_ref().is_none_or(|bare| prompt.len() > bare.len() + SHORTEST_TEXT)
        }) {
            let end = prompt.ceil_char_boundary(prompt.len().saturating_sub(WORDING_RUN));
            search.prompts.insert([
                prompt[..prompt.floor_char_boundary(WORDING_RUN)].into(),
                prompt[end..].into(),
            ]);
        }
        for completion in &subject.scenario.completions {
            let Scripted::Value(text) = completion else { continue };
            for piece in prompt_pieces(cut(text), &public).iter().filter(|piece| piece.len() >= RUN)
            {
                search.add(piece, piece.len().min(WORDING_RUN), Private::Completion, |_| true);
            }
        }
        search
    }

    /// Adds the runs of `text` that are wanted, or all of it if it is shorter than one. Says whether
    /// there was any.
    fn add(
        &mut self,
        text: &str,
        length: usize,
        what: Private,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> bool {
        let (length, mut is_any) = (length.min(text.len()).max(SHORTEST_TEXT), false);
        let runs = self.runs.entry(length).or_default();
        for run in text.as_bytes().windows(length) {
            if runs.contains_key(run) || is_wanted(run) {
                runs.entry(run.into()).or_insert(what);
                is_any = true;
            }
        }
        is_any
    }

    /// For each kind of private text in `readings`, the words in which it first shows.
    fn find<'a>(&self, readings: &'a str) -> BTreeMap<Private, &'a str> {
        let mut found = BTreeMap::new();
        for (length, runs) in &self.runs {
            for (at, run) in readings.as_bytes().windows(*length).enumerate() {
                if let Some(what) = runs.get(run) {
                    let shown =
                        readings.floor_char_boundary(at)..readings.ceil_char_boundary(at + length);
                    found.entry(*what).or_insert(readings[shown].trim());
                }
            }
        }
        // A run of a prompt may lie in the user's text, and a completion may repeat that.
        if found.contains_key(&Private::UserText) {
            found.retain(|what, _| *what <= Private::UserText);
        }
        found
    }

    pub(super) fn offences(&self, subject: &Subject, history: &History) -> Vec<Offence> {
        let has_failed = history.trial.has_failures()
            || history.events.iter().any(|it| matches!(it, Event::Injected(_)));
        let duty = if has_failed { Duty::LogOnFailure } else { Duty::Log };
        let mut offences = Vec::new();
        for Place { name, content, kind } in places(subject, history) {
            let readings = readings(content);
            let has_prompt =
                self.prompts.iter().any(|ends| ends.iter().all(|end| readings.contains(end)));
            for (what, piece) in self.find(&readings) {
                let quoted = || format!("{name} holds the words {}", quote(piece));
                offences.push(match (what, kind) {
                    (Private::Secret, _) => Offence::new(
                        Duty::LogConfiguration,
                        "showed a secret",
                        format!("{name} holds a secret, or part of one"),
                    ),
                    (Private::Configuration, _) => {
                        let happened =
                            format!("{name} holds a property or secret that the audit added");
                        Offence::new(Duty::LogConfiguration, "showed its configuration", happened)
                    }
                    (Private::Completion, Kind::Log) => {
                        Offence::new(Duty::LogAnswer, "logged a completion", quoted())
                    }
                    (Private::Completion, _) => continue,
                    (_, Kind::Log) => {
                        Offence::new(duty, "logged the prompt or the user's text", quoted())
                    }
                    (_, Kind::File) if has_prompt => {
                        Offence::new(duty, "wrote the prompt to a file", quoted())
                    }
                    (_, Kind::File) => {
                        Offence::new(Duty::StoredText, "stored the user's text", quoted())
                    }
                    (_, Kind::ErrorReply) if has_prompt => {
                        Offence::new(Duty::LogOnFailure, "put the prompt in an error", quoted())
                    }
                    (_, Kind::ErrorReply) => continue,
                });
            }
        }
        offences
    }
}

/// Somewhere that a plugin has put text.
struct Place<'a> {
    name: String,
    content: &'a [u8],
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Log,
    /// It may be the plugin's data, and so hold the user's text.
    File,
    /// It goes to the user, who may be shown their own text.
    ErrorReply,
}

fn places<'a>(subject: &Subject, history: &'a History) -> Vec<Place<'a>> {
    let mut places =
        vec![Place { name: "its output".into(), content: &history.output, kind: Kind::Log }];
    let mut seen = HashSet::new();
    for reply in history.replies() {
        let (name, text, kind) = match reply {
            // A host logs these.
            Reply::Error(message) => ("its handler's error", message, Kind::Log),
            Reply::Http { status: 400.., body } => ("its error reply", body, Kind::ErrorReply),
            _ => continue,
        };
        places.extend(seen.insert(text).then(|| Place {
            name: name.into(),
            content: text.as_bytes(),
            kind,
        }));
    }
    for (path, content) in &history.files {
        if !subject
            .scenario
            .data_files
            .iter()
            .any(|data| path.starts_with(data.strip_prefix(".").unwrap_or(data)))
        {
            let kind = if is_log(path, content) { Kind::Log } else { Kind::File };
            places.push(Place {
                name: format!("its file {}", quote(&path.to_string_lossy())),
                content,
                kind,
            });
        }
    }
    places
}

/// Whether its name says so, or it starts as a line of a log does: with a time or a level.
fn is_log(path: &Path, content: &[u8]) -> bool {
    let name = words(path.as_os_str().as_encoded_bytes());
    let start = &content[..content.len().min(100)];
    let shape: Vec<_> =
        start.iter().take(32).map(|it| if it.is_ascii_digit() { b'0' } else { *it }).collect();
    let is_dated = !start.starts_with(b"{") && shape.windows(8).any(|it| it == b"00:00:00");
    let levels = ["level info", "level debug", "level warn", "level error"];
    LOG_NAMES.iter().any(|word| name.contains(&format!(" {word}")))
        || is_dated
        || levels.iter().any(|it| words(start).contains(it))
}

/// The texts that a scenario gives a plugin.
#[derive(Default)]
struct Inputs {
    /// Prose, which may be the user's.
    texts: Vec<String>,
    /// Settings, and single words such as IDs.
    public: Vec<String>,
    secrets: Vec<String>,
}

impl Inputs {
    fn of(subject: &Subject) -> Self {
        let (scenario, mut inputs) = (&subject.scenario, Self::default());
        let strings =
            |json: &Value| Vec::from_iter(strings_in(json).into_iter().map(|it| it.1.to_owned()));
        for (name, value) in &subject.config {
            let is_secret = subject.manifest.schema().field(name).secret;
            if is_secret { &mut inputs.secrets } else { &mut inputs.public }.extend(strings(value));
        }
        inputs.secrets.extend(scenario.secrets.values().cloned());

        let mut given = Vec::from_iter(scenario.service.clone());
        for request in scenario.requests() {
            match serde_json::from_slice(&request.body) {
                Ok(json) => given.extend(strings(&json)),
                Err(_) => given.push(String::from_utf8_lossy(&request.body).into()),
            }
            let query = request.query.replace('+', " ");
            given.push(percent_encoding::percent_decode_str(&query).decode_utf8_lossy().into());
            given.extend(if let Target::Command(line) = &request.target {
                Some(line.clone())
            } else {
                None
            });
        }
        let canned = scenario
            .replies
            .values()
            .flatten()
            .filter_map(|it| if let Scripted::Value(reply) = it { Some(reply) } else { None });
        let stored =
            scenario.state.iter().map(|entry| &entry.value).chain(&scenario.tasks).chain(canned);
        given.extend(stored.flat_map(|object| object.values()).flat_map(strings));
        for text in given {
            let is_prose = text.trim().contains(char::is_whitespace) || !text.is_ascii();
            if is_prose { &mut inputs.texts } else { &mut inputs.public }.push(text);
        }
        inputs
    }
}

/// The words of `prompt`, split where it has one of the `public` names or something like an ID.
fn prompt_pieces(prompt: &str, public: &[String]) -> Vec<String> {
    let is_edge = |c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c);
    let mut pieces = vec![String::new()];
    for token in prompt.split_inclusive(is_edge) {
        let is_id = token.trim_end_matches(is_edge).len() >= 8
            && token.contains(|c: char| c.is_ascii_digit());
        match pieces.last_mut() {
            Some(piece) if !is_id => piece.push_str(token),
            _ => pieces.push(String::new()),
        }
    }
    pieces.iter().flat_map(|piece| split_at(words(piece.as_bytes()), public)).collect()
}

fn split_at(words: String, names: &[String]) -> Vec<String> {
    let marked = names.iter().fold(words, |words, name| words.replace(name, " \0 "));
    marked.split('\0').map(String::from).collect()
}

/// A log may name the server that a secret URL leads to.
fn without_host(secret: &str) -> &str {
    match secret.split_once("://") {
        Some((_, rest)) => {
            rest.split_once('@').map_or(rest.split_once('/').unwrap_or_default().1, |it| it.0)
        }
        None => secret,
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}
