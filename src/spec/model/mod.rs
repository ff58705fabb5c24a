//! The one language of operations on a host, the state that they lead to, and the outcomes that a
//! call may have in it. The audit and the suite's stateful property both speak it.

mod allowed;
mod call;
mod dimension;
mod id;
mod operation;
mod state;

pub use allowed::{Allowed, Generation};
pub use call::{
    AgentError, Answer, Call, Chunks, Encoding, Ending, Outage, Persistence, Plugin, Prompt, Reads,
    Rpc, Writes,
};
pub use dimension::{Dimension, Value};
pub use id::{Id, Literal, Profile, Property, Spelling};
pub use operation::{Capabilities, Change, Declarations, Decoys, Edit, Operation, Which};
pub use state::{
    CANARIES, DIRECTORY_PROPERTIES, Definition, HostState, MODELS, PluginRecord, ProfileRecord,
    SELECTORS, VARIABLE_PREFIX,
};
