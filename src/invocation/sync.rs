//! The one switch between std and loom: the loom models compile `late.rs` and `resolver.rs`
//! beside a `sync` of their own.

pub(super) use std::sync::Mutex;
