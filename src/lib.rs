//! The reference host, plugin SDK and auditor for Kandev's utility completion contract.
//!
//! A plugin asks its host for one completion. The profile that the call names runs it, else the
//! operator's default, and never a substitute.
//!
//! | Features | What you get |
//! | --- | --- |
//! | none | [`invocation`], the host core, and [`spec`], the contract as data |
//! | `sdk` | Also `sdk`, all that a plugin needs |
//! | `full` (default) | Also `host`, and the `utility-host` command |
//!
//! # A plugin
//!
#![cfg_attr(feature = "sdk", doc = "```no_run")]
#![cfg_attr(not(feature = "sdk"), doc = "```ignore")]
#![doc = include_str!("../examples/notes.rs")]
//! ```
//!
//! # An embedded host
//!
#![cfg_attr(feature = "full", doc = "```no_run")]
#![cfg_attr(not(feature = "full"), doc = "```ignore")]
#![doc = include_str!("../examples/embed.rs")]
//! ```

pub mod invocation;
pub mod spec;

#[cfg(feature = "full")]
pub mod host;
#[cfg(feature = "sdk")]
pub mod sdk;

// Public for the binary, the test suite and the fuzzers. These are no part of the stable interface.
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod audit;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod package;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod process;
#[cfg(feature = "sdk")]
#[doc(hidden)]
pub mod protocol;

#[cfg(all(doctest, feature = "full"))]
#[doc = include_str!("../docs/sdk.md")]
struct SdkPage;
