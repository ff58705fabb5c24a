//! Shared parts of the test suite.

pub mod gallery;
pub mod recorder;
pub mod rig;
pub mod rpc;
