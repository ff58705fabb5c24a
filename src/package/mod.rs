//! A plugin's file formats: its manifest, its configuration schema, and its package, which is a
//! folder or a tar.gz with a manifest and checksums.

mod budget;
mod checksums;
mod declared;
mod error;
mod folder;
mod kandev_rules;
mod manifest;
mod misspelling;
mod names;
mod pack;
mod schema;
mod sparse;
mod unpack;
pub(crate) mod yaml;

pub use budget::{MAX_BYTES, MAX_ENTRIES};
pub(crate) use error::At;
pub use error::Error;
pub use manifest::{Action, Manifest, Webhook};
pub(crate) use names::{is_valid_id, is_valid_version};
pub use pack::pack;
pub use schema::{Changes, Field, FieldKind, Schema, is_vault_reference};
pub use unpack::{copy_folder, unpack};
