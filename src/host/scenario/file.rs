//! The scenario file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::request::Request;
use super::scripted::Scripted;
use crate::package::{At, Error, yaml};

type Object = Map<String, Value>;

/// One test of a plugin. `docs/plugin-testing.md` describes each key.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs)]
pub struct Scenario {
    pub config: Object,
    pub env: BTreeMap<String, String>,
    pub state: Vec<StateEntry>,
    pub secrets: BTreeMap<String, String>,

    pub preference: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub other_selectors: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub data_files: Vec<PathBuf>,

    pub workspaces: Option<Vec<Object>>,
    pub workflows: Option<Vec<Object>>,
    pub steps: Option<Vec<Object>>,
    pub repositories: Vec<Object>,
    pub tasks: Vec<Object>,
    pub proto: Option<PathBuf>,
    #[serde(deserialize_with = "replies")]
    pub replies: BTreeMap<String, Vec<Scripted<Object>>>,

    pub service: Option<String>,
    pub setup: Vec<Request>,
    pub trigger: Request,
    pub follow_up: Option<Request>,
    #[serde(deserialize_with = "one_or_many")]
    pub completions: Vec<Scripted<String>>,
    pub expect: Option<Expectations>,

    /// Where the file is, and so where its paths start and its commands run.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// What a plugin has saved with `SetState`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs)]
pub struct StateEntry {
    #[serde(default = "instance_scope")]
    pub scope: String,
    #[serde(default)]
    pub scope_id: String,
    pub key: String,
    pub value: Object,
}

/// What must come of a scenario. A list that is given must match whole and in order.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    /// The prompt of each utility call.
    pub prompts: Option<Vec<TextExpectation>>,
    /// The reply to the follow-up request if there is one, or else to the trigger.
    pub reply: Option<ReplyExpectation>,
    /// Some fields of each task that the plugin creates.
    pub tasks: Option<Vec<Object>>,
}

/// What a text must be like.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs)]
pub struct TextExpectation {
    pub equals: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub contains: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub lacks: Vec<String>,
}

/// What a reply must be like.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs)]
pub struct ReplyExpectation {
    pub status: Option<i32>,
    pub equals: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub contains: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub lacks: Vec<String>,
    /// Some fields of its body.
    pub json: Option<Value>,
}

impl Scenario {
    /// Reads the scenario at `path`, and the bodies that it names.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut scenario: Self = yaml::strict(&yaml::read(path).at(path)?).at(path)?;
        let folder = std::path::absolute(path).at(path)?.with_file_name("");
        let requests = scenario.setup.iter_mut().chain([&mut scenario.trigger]);
        for request in requests.chain(&mut scenario.follow_up) {
            request.load_body(&folder)?;
        }
        Ok(Self { folder, ..scenario })
    }

    /// Every request, in the order in which they are sent.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.setup.iter().chain([&self.trigger]).chain(&self.follow_up)
    }

    /// Those of its keys that would replace what an operator has set up, or that need a test to run.
    pub fn keys_for_tests_alone(&self) -> Vec<&'static str> {
        let keys = [
            ("config", !self.config.is_empty()),
            ("state", !self.state.is_empty()),
            ("secrets", !self.secrets.is_empty()),
            ("service", self.service.is_some()),
            ("setup", !self.setup.is_empty()),
            ("follow_up", self.follow_up.is_some()),
            ("completions", !self.completions.is_empty()),
            ("expect", self.expect.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key)).collect()
    }

    /// Whether it uses `${port}`.
    pub fn mentions_port(&self) -> bool {
        let config = Value::from(self.config.clone()).to_string();
        let mut texts = self.env.values().chain(&self.service).chain([&config]);
        texts.any(|text| text.contains("${port}")) || self.requests().any(|it| it.mentions("port"))
    }
}

fn instance_scope() -> String {
    "instance".into()
}

fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    yaml: D,
) -> Result<Vec<T>, D::Error> {
    let items = match Value::deserialize(yaml)? {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        item => vec![item],
    };
    items.into_iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}

fn replies<'de, D: Deserializer<'de>>(
    yaml: D,
) -> Result<BTreeMap<String, Vec<Scripted<Object>>>, D::Error> {
    #[derive(Deserialize)]
    struct Replies(#[serde(deserialize_with = "one_or_many")] Vec<Scripted<Object>>);
    let replies = BTreeMap::<String, Replies>::deserialize(yaml)?;
    Ok(replies.into_iter().map(|(method, replies)| (method, replies.0)).collect())
}
