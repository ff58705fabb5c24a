//! Shared parts of the test suite.

#[cfg(feature = "full")]
pub mod e2e;
pub mod fuzz;
pub mod gallery;
pub mod recorder;
pub mod rig;
pub mod rpc;
