//! An agent's ways to log in, and which of them we may use.

use serde_json::Value;

use super::failure::{Failure, excerpt};

/// ACP's error code for "authentication required".
const REQUIRED: i64 = -32000;

pub(super) struct Login {
    /// Each method's ID, and whether `authenticate` takes it. The others need a terminal.
    methods: Vec<(String, bool)>,
    /// The profile's choice, or else the agent's default. We never pick one ourselves, since a
    /// method may open a browser or write a key to disk.
    untried: Option<String>,
}

impl Login {
    /// `offer` is the result of `initialize`.
    pub(super) fn new(offer: &Value, chosen: Option<&str>) -> Result<Self, Failure> {
        let listed = offer["authMethods"].as_array().into_iter().flatten();
        let methods =
            listed.filter_map(|it| Some((it["id"].as_str()?.into(), it["type"] != "terminal")));
        let mut login = Self { methods: methods.collect(), untried: None };
        let wanted = chosen.or(offer["_meta"]["defaultAuthMethodId"].as_str());
        login.untried = wanted.filter(|id| login.usable().any(|it| it == *id)).map(String::from);
        if let (Some(chosen), None) = (chosen, &login.untried) {
            let usable = excerpt(format!("{:?}", Vec::from_iter(login.usable())).as_bytes());
            let cause = format!("it offers no log-in method {chosen:?} to a host, only {usable}");
            return Err(Failure::Other(cause));
        }
        Ok(login)
    }

    /// The method to try, once, if `failure` asks for a log-in.
    pub(super) fn method_for(&mut self, failure: &Failure) -> Option<String> {
        self.untried.take_if(|_| matches!(failure, Failure::Refused { code: REQUIRED, .. }))
    }

    /// Adds what to do, if `failure` is about the log-in.
    pub(super) fn advise(&self, mut failure: Failure) -> Failure {
        if let Failure::Refused { method, code, message } = &mut failure
            && (*code == REQUIRED || *method == "authenticate")
        {
            *message += "; log in with the agent's own program, or give it a key with --env";
            if self.usable().next().is_some() {
                *message += ", or name a method with `profile add --auth-method`";
            }
            if !self.methods.is_empty() {
                let ids = Vec::from_iter(self.methods.iter().map(|(id, _)| id.as_str())).join(", ");
                *message += &format!("; its log-in methods: {}", excerpt(ids.as_bytes()));
            }
        }
        failure
    }

    fn usable(&self) -> impl Iterator<Item = &str> {
        self.methods.iter().filter(|(_, is_usable)| *is_usable).map(|(id, _)| id.as_str())
    }
}
