//! Whatever else an agent prints on standard output.

use spec_tests::e2e::ShellAgent;

use super::profile::{heard, invoke};
use crate::scratch;

fn answering() -> ShellAgent {
    ShellAgent::default().on_prompt("say a; say b; end_turn")
}

/// An agent that prints each message `$m` with `code`.
fn printing(code: &str) -> ShellAgent {
    answering().at_start(format!(r#"send() {{ m='{{"jsonrpc":"2.0",'"$1"'}}'; {code}; }}"#))
}

#[test]
fn other_output_neither_fails_an_answer_nor_passes_for_a_reply() {
    let scratch = scratch();
    let logs = r#"printf '%s\n' '[info] up' 7 null '"text"' '[1, 2]' '{' '  "level": "debug"' '}' \
        "{ level: 'info' }" '{"id":'$id',"level":"info"}' '{"id":'$id',"result":{}}' \
        '{"error":"disk is slow"}' '{"id":1,"method":{"of":"payment"}}' '{"log":"cut sh' \
        '{"sent":{"jsonrpc":"2.0","id":'$id',"result":{}}}' \
        '[mcp] <- {"jsonrpc":"2.0","id":'$id',"result":{}}' 'only "jsonrpc" is spoken'
        printf '\377\376\n%s\n' "$m""#;
    for code in [
        logs,
        r#"printf '%s\r\n' "$m""#,
        r#"printf '\357\273\277%s\n' "$m""#,
        r#"printf '\033[?25l\033]0;a title: \007\033[0m%s\033[0m\n' "$m""#,
        r#"printf 'step 1 of 2: \r%s\n' "$m""#,
        r#"printf 'Loading... %s\n' "$m""#,
        r#"printf '{"level":"info"}%s\n' "$m""#,
        r#"printf 'sending: %s\n%s\n' "$m" "$m""#,
        r#"printf '%s\n\033[2msent\033[0m %.125s...\n' "$m" "$m""#,
        r#"printf 'step 1 of 2: \033[2K%s\n' "$m""#,
        r#"printf '\033]0;a title\033\\%s\n' "$m""#,
        r#"printf 'sent\t%s\n%s\n' "$m" "$m""#,
        r#"printf 'sent:\033[0m%s\n%s\n' "$m" "$m""#,
        r#"printf 'sent:\033(B\007\357\273\277%s\n%s\n' "$m" "$m""#,
        r#"printf 'sent: %s (ok)\n%s\n' "$m" "$m""#,
        r#"printf '%s\n' 'skipped a "sessionUpdate" with a plan' "$m""#,
        r#"echo "$m" | sed 's/"id":\([0-9]*\)/"id":"\1"/'"#,
    ] {
        let call = invoke(&scratch, "", &printing(code));
        assert_eq!((&*call.stdout, &*call.stderr), ("ab\n", ""), "{code}");
    }
}

#[test]
fn ac_07_a_damaged_piece_of_the_answer_is_an_error() {
    let scratch = scratch();
    for damage in ["say b | cut -c -60", "printf 'note: '; say b", "say b | cut -c 20-"] {
        let agent = ShellAgent::default().on_prompt(format!("say a; {damage}; say c; end_turn"));
        invoke(&scratch, "", &agent).fails("malformed JSON-RPC message");
    }
}

#[test]
fn an_unknown_request_is_refused_and_an_unknown_notification_ignored() {
    let scratch = scratch();
    let turn = r#"say a; send '"method":"_x/status"'; ask "$id" x/input {}; say b; end_turn"#;
    assert_eq!(invoke(&scratch, "", &answering().on_prompt(turn)).ok(), "ab\n");
    assert_eq!(heard(&scratch).pop().unwrap()["error"]["code"], -32601);
}

#[test]
fn an_agent_may_replace_itself_as_it_starts() {
    let update = r#"[ "$1" ] || { printf 'Fetching\r50%%\r100%%\n'; exec sh "$0" updated; }"#;
    assert_eq!(invoke(&scratch(), "", &answering().at_start(update)).ok(), "ab\n");
}

#[test]
#[ignore = "waits for 2 s and for 30 s"]
fn an_agent_may_ignore_pings_and_be_slow_to_open_its_session() {
    let agent = answering().on("session/new", r#"sleep 30; reply '{"sessionId":"s"}'"#);
    assert_eq!(invoke(&scratch(), "", &agent.on(ShellAgent::PING, "true")).ok(), "ab\n");
}
