//! The runner as an ACP client, through `invoke`.

mod answers;
mod login;
mod output;
mod profile;
mod session;
mod switches;
