//! Checks hosts and plugins against the contract.
//!
//! A host is audited from three sides. A [driver](protocol) sets the scene, the [`probe`] plugin
//! makes calls, and the scripted [`agent`] tells which profile ran them. The probe and the agent
//! report to the audit directly, and `spec`'s model says what should have happened.

pub mod agent;
mod call;
pub mod check;
mod checks;
mod driver;
pub mod drivers;
mod error;
pub mod hosts;
mod judge;
mod lines;
pub mod plugin;
pub mod probe;
pub mod protocol;
pub mod report;
mod scene;
mod sequences;
mod stage;
mod step;
mod witness;

pub use error::Error;

/// Every check, of hosts and then of plugins.
pub fn listing() -> Vec<check::Listed> {
    checks::listing().chain(plugin::listing()).collect()
}

/// Told of each check as it begins: how many are done, how many there are, and its ID.
pub type Progress<'a> = &'a dyn Fn(usize, usize, &str);

/// `text` as one word for `/bin/sh`.
pub fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
