//! Checks hosts and plugins against the contract.

pub mod agent;
