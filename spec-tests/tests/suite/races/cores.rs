//! The production resolver, compiled over the production accessor and over three broken ones.
#![allow(clippy::duplicate_mod, reason = "each accessor needs the resolver compiled beside it")]

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use spec_tests::gallery::{self, Completion};
use spec_tests::recorder::Recorder;
use utility_host::invocation::{Dependencies, UtilityAgentOptions};
use utility_host::spec::Situation;

/// Makes a call, and gives its text or its error's reason.
pub type Plugin = Box<dyn Fn(&[UtilityAgentOptions]) -> String>;

pub struct Host {
    wire: Box<dyn Fn(Dependencies) + Send>,
    start_plugin: Box<dyn Fn() -> Plugin + Send>,
}

impl Host {
    pub fn wire(&self, ports: Dependencies) {
        (self.wire)(ports);
    }

    pub fn start_plugin(&self) -> Plugin {
        (self.start_plugin)()
    }
}

fn finish(call: impl Future<Output = Completion>) -> String {
    let Poll::Ready(reply) = pin!(call).poll(&mut Context::from_waker(Waker::noop())) else {
        panic!("these ports block and never return Pending");
    };
    reply.unwrap_or_else(|error| format!("{:?}", error.reason()))
}

/// A faulty resolver, for the races in which the accessor plays no part.
pub fn from_gallery(name: &str) -> Host {
    let subject = gallery::named(name).subject;
    let wiring = Recorder::default().wiring(&Situation::new(""));
    let late = wiring.dependencies.clone();
    Host {
        wire: Box::new(move |ports| late.set(ports)),
        start_plugin: Box::new(move || {
            let host = subject.host(wiring.clone());
            Box::new(move |options| finish(host.invoke_utility_agent("hi", options)))
        }),
    }
}

/// A module like `invocation`, around the given items, which must define `Late`.
macro_rules! resolver_over {
    ($name:ident: $($accessor:item)*) => {
        #[path = "../../../../src/invocation"]
        pub mod $name {
            use utility_host::invocation::*;

            $($accessor)*
            mod resolver;

            pub fn host() -> super::Host {
                let late = std::sync::Arc::new(Late::default());
                let shared = late.clone();
                super::Host {
                    wire: Box::new(move |ports| shared.set(ports)),
                    start_plugin: Box::new(move || {
                        let caller = resolver::Caller { name: "notes".into(), agent_invoke: true };
                        let invoker = resolver::Invoker::new(caller, Late::clone(&late));
                        Box::new(move |options| super::finish(invoker.invoke("hi", options, |_| ())))
                    }),
                }
            }
        }
    };
}

resolver_over! { production:
    mod sync { pub(super) use loom::sync::Mutex; }
    mod late;
    use late::Late;
}
resolver_over! { captured: use super::Captured as Late; }
resolver_over! { mixed: use super::Mixed as Late; }
resolver_over! { locked: use super::Locked as Late; }

type Slot<T> = loom::sync::Mutex<Option<T>>;

/// A clone takes the value of that moment, and not the slot.
struct Captured<T>(Slot<T>);

impl Captured<Dependencies> {
    fn default() -> Self {
        Self(Slot::default())
    }

    fn set(&self, ports: Dependencies) {
        *self.0.lock().unwrap() = Some(ports);
    }

    fn get(&self) -> Option<Dependencies> {
        self.0.lock().unwrap().clone()
    }
}

impl Clone for Captured<Dependencies> {
    fn clone(&self) -> Self {
        Self(Slot::new(self.get()))
    }
}

/// Takes the lock once for the settings and again for the runner.
#[derive(Clone)]
struct Mixed<T>(Arc<Captured<T>>);

impl Mixed<Dependencies> {
    fn default() -> Self {
        Self(Arc::new(Captured::default()))
    }

    fn set(&self, ports: Dependencies) {
        self.0.set(ports);
    }

    fn get(&self) -> Option<Dependencies> {
        let settings = self.0.get()?;
        Some(Dependencies { runner: self.0.get()?.runner, ..settings })
    }
}

/// Hands out its guard, so the lock is held for the whole call.
#[derive(Clone)]
struct Locked<T>(Arc<loom::sync::Mutex<T>>);

impl Locked<Dependencies> {
    fn default() -> Self {
        Self(Arc::new(loom::sync::Mutex::new(Recorder::default().dependencies())))
    }

    fn set(&self, ports: Dependencies) {
        *self.0.lock().unwrap() = ports;
    }

    fn get(&self) -> Option<loom::sync::MutexGuard<'_, Dependencies>> {
        self.0.lock().ok()
    }
}
