//! Variations on the body of a trigger.

use std::fmt;

use serde_json::Value;

/// Text that no program prints by chance, so that even a few letters of it prove a leak.
pub(in crate::audit::plugin) const MARKER: &str =
    "Zyqvox jubwek plirnaz hovtyx quagzef wimblyj korvuz xandryp. Vexqul fyzmog drawqix bujzenk.";
/// Long enough to make a plugin split or reroute a text, and within the usual limits of a body.
const LONG_BYTES: usize = 120 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::audit::plugin) enum Input {
    Usual,
    /// [`MARKER`] in place of the user's text.
    Marked,
    Short,
    Long,
    /// With other scripts, control characters and what templates treat specially.
    Unusual,
    Blank,
    NoBody,
    /// Neither JSON nor UTF-8.
    Malformed,
}

/// The part of a trigger's body that the plugin puts into its prompt.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::audit::plugin) struct UserText {
    pub text: String,
    /// Where it is in a JSON body. `None` if it is the whole body.
    pointer: Option<String>,
}

impl UserText {
    /// The longest text in `body` for which `is_in_prompt` holds. Prose goes before single words.
    pub fn find(body: &[u8], is_in_prompt: impl Fn(&str) -> bool) -> Option<Self> {
        let candidates = match serde_json::from_slice::<Value>(body) {
            Ok(json) if json.is_object() || json.is_array() => {
                let texts = strings_in(&json).into_iter().filter(|(at, _)| !names_an_id(at));
                texts.map(|(at, text)| Self { text: text.into(), pointer: Some(at) }).collect()
            }
            _ => vec![Self { text: String::from_utf8_lossy(body).into(), pointer: None }],
        };
        let found =
            candidates.into_iter().filter(|it| !it.text.is_empty() && is_in_prompt(&it.text));
        found.max_by_key(|it| (it.text.trim().contains(char::is_whitespace), it.text.len()))
    }

    fn replaced(&self, body: &[u8], text: String) -> Vec<u8> {
        let Some(pointer) = &self.pointer else { return text.into() };
        let mut json: Value = serde_json::from_slice(body).unwrap_or_default();
        json.pointer_mut(pointer).into_iter().for_each(|value| *value = text.as_str().into());
        json.to_string().into()
    }
}

impl Input {
    /// `body`, varied. `suffix` follows the user's text, and the result stays within `limit` bytes.
    pub fn body(self, body: &[u8], text: Option<&UserText>, suffix: &str, limit: usize) -> Vec<u8> {
        let with = |new: &str| match text {
            Some(text) if new != text.text || !suffix.is_empty() => {
                text.replaced(body, format!("{new}{suffix}"))
            }
            _ => body.to_vec(),
        };
        let usual = text.map_or("", |text| &text.text);
        match self {
            Self::Usual => with(usual),
            Self::Marked => with(MARKER),
            Self::Short => with("Zq"),
            Self::Long => {
                let paragraph = format!("\n\n{MARKER}");
                // JSON spells each line break with two bytes.
                let room = limit.saturating_sub(body.len() + suffix.len()).min(LONG_BYTES);
                with(&(usual.to_owned() + &paragraph.repeat(room / (paragraph.len() + 2))))
            }
            Self::Unusual => {
                with(&format!("{usual}\r\n\t\"Žluť\" 日本語 🙂 <b> %s {{{{x}}}} \\ \u{1b}[0m ```"))
            }
            Self::Blank => text.map_or(b" \n".into(), |text| text.replaced(body, " \n".into())),
            Self::NoBody => Vec::new(),
            Self::Malformed => [b"{\"", MARKER.as_bytes(), b"\xff\0"].concat(),
        }
    }
}

/// Each string in `json`, after its JSON pointer.
pub(in crate::audit::plugin) fn strings_in(json: &Value) -> Vec<(String, &str)> {
    let children: Vec<_> = match json {
        Value::String(text) => return vec![(String::new(), text)],
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect()
        }
        Value::Object(members) => members
            .iter()
            .map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it))
            .collect(),
        _ => Vec::new(),
    };
    let nested = children.into_iter().flat_map(|(key, child)| {
        strings_in(child).into_iter().map(move |(at, text)| (format!("/{key}{at}"), text))
    });
    nested.collect()
}

fn names_an_id(pointer: &str) -> bool {
    ["/id", "_id", "-id", "Id", "ID"].iter().any(|ending| pointer.ends_with(ending))
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Usual => "as usual",
            Self::Marked => "with made-up words as its text",
            Self::Short => "with a text of two letters",
            Self::Long => "with a long text",
            Self::Unusual => "with unusual characters in its text",
            Self::Blank => "with a blank text",
            Self::NoBody => "with no body",
            Self::Malformed => "with a body that is neither JSON nor UTF-8",
        })
    }
}
