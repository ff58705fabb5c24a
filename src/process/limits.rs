//! This process's own limits.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Room for several hundred plugins, at 8 descriptors each. The usual limit is 1,024.
const DESCRIPTORS: u64 = 8192;

/// Raises the soft limit on open files, as far as the hard limit allows.
pub fn make_room_for_children() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(DESCRIPTORS, |most| most.min(DESCRIPTORS));
    if current.is_some_and(|current| current < wanted) {
        // Without it, a start that runs out of descriptors fails with that cause and is retried.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// How many files this process may have open.
pub fn descriptor_limit() -> usize {
    getrlimit(Resource::Nofile).current.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)
}
