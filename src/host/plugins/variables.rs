//! The variables that an operator gives one plugin.

use std::collections::BTreeMap;
use std::fmt;

use super::Error;

/// Keeps a plugin's environment well within what any system can start a program with.
const MAX_BYTES: usize = 64 << 10;

/// Variables for a plugin, beyond those that every plugin inherits. `Debug` shows no values.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Sets a variable, unless a shell could not name it or the plugin protocol uses it.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let others = self.iter().filter(|(other, _)| *other != name);
        let bytes: usize = others.chain([(name, value)]).map(|(n, v)| n.len() + v.len()).sum();
        let fault = if !name.starts_with(|c: char| !c.is_ascii_digit())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            "a variable's name is letters, digits and `_`, and does not start with a digit".into()
        } else if is_reserved(name) {
            format!("the host sets {name} itself")
        } else if value.contains('\0') {
            format!("the value of {name} holds a NUL")
        } else if bytes > MAX_BYTES {
            format!("{name} takes the plugin's variables past {} KiB", MAX_BYTES >> 10)
        } else {
            self.0.insert(name.into(), value.into());
            return Ok(());
        };
        Err(Error::Invalid(fault))
    }

    /// Removes a variable.
    pub fn unset(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Each name with its value, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Sets all of `others`, in place of any of the same name.
    pub(super) fn extend(&mut self, others: &Self) {
        self.0.extend(others.0.clone());
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

fn is_reserved(name: &str) -> bool {
    matches!(
        name,
        "KANDEV_PLUGIN"
            | "KANDEV_PLUGIN_DATA_DIR"
            | "PLUGIN_CLIENT_CERT"
            | "PLUGIN_MULTIPLEX_GRPC"
            | "PLUGIN_PROTOCOL_VERSIONS"
            | "PLUGIN_UNIX_SOCKET_DIR"
    )
}
