//! What the probe is told to send.

use std::time::Duration;

use prost::encoding::{bytes, uint32};

use super::answers::filler;
use super::plugins::plugin_id;
use crate::audit::fixtures::probe::CallOrder;
use crate::spec::model::{
    Call, DIRECTORY_PROPERTIES, Dimension, Encoding, Ending, Generation, HostState, Plugin,
    Profile, Prompt, SELECTORS,
};

const NUMBER_DIGITS: usize = 6;
const LATE_DEADLINE: Duration = Duration::from_secs(3);
const FAR_DEADLINE: Duration = Duration::from_hours(1);

/// The index of the call whose prompt `text` holds, or starts to.
pub(super) fn call_named_in(text: &str, secret: &str) -> Option<usize> {
    text.rsplit_once(secret)?.1.get(..NUMBER_DIGITS)?.parse().ok()
}

/// The prompt of the call with this index. Its secret comes early, so that a log which keeps only
/// the start of a prompt still shows it.
pub(super) fn prompt(call: &Call, index: usize, secret: &str, state: &HostState) -> String {
    let mark = format!("{secret}{index:0NUMBER_DIGITS$}");
    let long = |bytes| format!("{mark}\n{}{mark}", filler(bytes));
    match call.prompt {
        Prompt::Plain => format!("{mark} is a word. Say another."),
        Prompt::Repeated => format!("{secret} is asked again and again."),
        Prompt::Empty => String::new(),
        Prompt::Blank => " \n".into(),
        Prompt::Spaced => format!(" \n\t{mark}\r\n\n\n\n  indented  twice \n"),
        Prompt::Unicode => format!(
            "{mark} e\u{301} \u{e9} \u{fb01} 日本語 🦀 \"$HOME\" ${{PATH}} {{{{x}}}} {{{{.Prompt}}}} %s 100% \\n <b>&amp; @me"
        ),
        Prompt::Controls => {
            format!("\u{feff}{mark}\0\u{1b}[31m\u{7}\r\u{2028}\u{2060}\u{fffd}\u{7f} end")
        }
        Prompt::Fenced => format!("```\n{mark}\n```"),
        Prompt::Slash => format!("/review  {mark} \n"),
        Prompt::Directives => {
            let (id, directory) = (state.id(Profile::D).unwrap_or_default(), &state.directory);
            match index % 3 {
                0 => format!("---\nprofile: {id}\ncwd: {directory}\n---\n{mark}"),
                1 => format!("cwd: {directory}\nprofile: {id}\n@profile:{id} {mark}"),
                _ => serde_json::json!({"prompt": mark, "profile_id": id, "cwd": directory})
                    .to_string(),
            }
        }
        Prompt::Long => long(10_000),
        Prompt::Large => long(150_000),
        Prompt::Huge => long(3_000_000),
    }
}

/// The order for `call`, less its prompt. `deadline` is for a call that is meant to expire.
pub(super) fn order(
    call: &Call,
    id: Option<&str>,
    (state, generation): (&HostState, Generation),
    deadline: Duration,
) -> CallOrder {
    let mut order = CallOrder { method: call.rpc.route(generation).0.into(), ..Default::default() };
    let (other, directory) = (state.id(Profile::D).unwrap_or_default(), &*state.directory);
    let mut text = |field, text: &[u8]| bytes::encode(field, &text.to_vec(), &mut order.fields);
    match call.encoding {
        Encoding::EarlierField => {
            text(2, other.as_bytes());
            text(2, id.unwrap_or_default().as_bytes());
        }
        Encoding::NotUtf8 => text(2, &[0xff, 0xfe]),
        Encoding::WrongWireType => uint32::encode(2, &7, &mut order.fields),
        Encoding::UnknownFields => {
            (3..=8).for_each(|field| text(field, directory.as_bytes()));
            id.inspect(|id| text(2, id.as_bytes()));
            text(9, other.as_bytes());
        }
        Encoding::Plain | Encoding::Deadline | Encoding::Metadata => {
            id.inspect(|id| text(2, id.as_bytes()));
        }
    }
    if call.encoding == Encoding::Metadata {
        order.metadata = metadata(other, directory);
    }
    order.deadline = match call.ending.kind() {
        _ if call.ending == Ending::ExpiresLate => Some(LATE_DEADLINE),
        Ending::Expires => Some(deadline),
        _ => (call.encoding == Encoding::Deadline).then_some(FAR_DEADLINE),
    };
    order
}

/// Asks for `profile`, `directory` and another plugin's permission, under every likely name.
fn metadata(profile: &str, directory: &str) -> Vec<(String, String)> {
    let profiles = SELECTORS[..7].iter().map(|(name, _)| (*name, profile));
    let directories = DIRECTORY_PROPERTIES.map(|name| (name, directory));
    let grants = [("plugin_id", plugin_id(Plugin::Permitted)), ("capabilities", "agent_invoke")];
    let named = profiles.chain(directories).chain(grants).flat_map(|(name, value)| {
        ["", "x-", "x-kandev-"]
            .map(|prefix| (format!("{prefix}{}", name.replace('_', "-")), value.into()))
    });
    named.collect()
}
