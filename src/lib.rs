//! The reference host, plugin SDK and auditor for Kandev's utility completion contract.

pub mod invocation;
pub mod spec;

#[cfg(feature = "full")]
pub mod host;
#[cfg(feature = "sdk")]
pub mod sdk;

// Public for the test suite and the fuzzers. These are no part of the stable interface.
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod audit;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod plugins;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod process;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod runner;
#[cfg(feature = "full")]
#[doc(hidden)]
pub mod settings;
#[cfg(feature = "sdk")]
#[doc(hidden)]
pub mod transport;
#[cfg(feature = "sdk")]
#[doc(hidden)]
pub mod wire;
