//! Which of a turn's text is the answer.

use spec_tests::e2e::{ShellAgent, assert_lacks};

use super::profile::{invoke, named, offering};
use crate::scratch;

/// Shorthands for the turns below.
const WORDS: &str = r#"
m1='"messageId":"m1"' m2='"messageId":"m2"'
tool() { update "$1" '"toolCallId":"'"$2"'"'; }
permission() { ask 9 session/request_permission '{"options":[]}'; }
notice() { update notice '"severity":"'"$1"'","title":"'"$2"'","description":"'"$3"'"'; }
usage() { update usage_update '"used":5,"size":9'; }
"#;
const TOOL: Result<&str, &str> = Err("only a profile with --allow-tools");
const TWO: Result<&str, &str> = Err("more than one message");

/// Each turn must give that answer, or an error with those words and none of the text `stray`.
#[track_caller]
fn assert_turns(options: &str, agent: ShellAgent, turns: &[(&str, Result<&str, &str>)]) {
    let scratch = scratch();
    for (turn, expected) in turns {
        let agent = agent.clone().at_start(WORDS).on_prompt(format!("{turn}; end_turn"));
        let call = invoke(&scratch, options, &agent);
        let is_right = match expected {
            Ok(answer) => call.status.success() && call.stdout == format!("{answer}\n"),
            Err(cause) => call.status.code() == Some(1) && call.stderr.contains(cause),
        };
        assert!(is_right, "`{turn}` should give {expected:?}, not {call:?}");
        assert_lacks(&(call.stdout + &call.stderr).replace("marked-prompt", "stray"), "stray");
    }
}

#[test]
fn only_the_models_own_message_is_the_answer() {
    let turns = [
        (r#"update agent_thought_chunk '"content":{"type":"text","text":"x"}'; say a"#, Ok("a")),
        (r#"update user_message_chunk '"content":{"type":"text","text":"x"}'; say a"#, Ok("a")),
        ("notice warning stray; say a; update of_a_later_version; say b", Ok("ab")),
        (r#"say 'stray\n\n'; say a "$m1"; say '' "$m2"; say ''; say b "$m1""#, Ok("ab")),
        (r#"say stray "$m1"',"_meta":{"codex":{"phase":"commentary"}}'; say a "$m2""#, Ok("a")),
        (r#"say a; say stray '"_meta":{"piAcp":{"notify":{}}}'"#, Ok("a")),
        (r#"say stray '"_meta":{"qwenDiscreteMessage":true}'; say a"#, Ok("a")),
        (r#"say 'a \ud83c'; say ''; say '\udf89!'"#, Ok("a 🎉!")),
        ("say a; usage; say b", Ok("ab")),
        (r#"say stray | sed 's/"s"/"other"/'; say a"#, Ok("a")),
        (r#"update session_info_update '"title":"A title"'; say a"#, Ok("a")),
        (r#"say a; (id=99; end_turn); say b"#, Ok("ab")),
        ("say 'Retry finished, resuming.'", Ok("Retry finished, resuming.")),
    ];
    assert_turns("", ShellAgent::default(), &turns);
}

#[test]
fn ac_07_text_with_two_readings_is_an_error() {
    let turns = [
        (r#"say stray "$m1"; say 'stray again' "$m2""#, TWO),
        (r#"say 'stray '; say b "$m1""#, TWO),
        (r#"say stray "$m1"; say 'b\n'"#, TWO),
        (r#"say stray "$m1"; say 'b\n'; say c "$m1""#, TWO),
        (r#"say stray; update agent_thought_chunk '"_meta":{"retry":true}'; say b"#, Err("broke")),
        (r#"say stray; update agent_message_chunk '"content":{"type":"image"}'"#, Err("not text")),
        (r#"say 'stray \ud83c'"#, Err("half of a character")),
        (r#"say stray '"_meta":{"codex":{"phase":"commentary"}}'"#, Err("empty")),
    ];
    assert_turns("", ShellAgent::default(), &turns);
}

#[test]
fn ac_07_r15_an_error_has_the_agents_cause_and_not_the_prompt() {
    let failed = r#"say stray
        update session_info_update '"_meta":{"codex":{"threadStatus":{"type":"systemError"}}}'
        say 'no quota for marked-prompt'"#;
    let turns = [
        ("true", Err("its answer is empty")),
        ("notice warning Blocked 'marked-prompt is banned'", Err("said: Blocked: … is banned")),
        ("say stray; notice error 'Lost the stream'; say stray", Err("Lost the stream")),
        (failed, Err("no quota for …")),
        ("say stray; fail 7 'bad marked-prompt'", Err("error 7: bad …")),
        ("say stray; exit 3", Err("exit status: 3")),
    ];
    assert_turns("", ShellAgent::default(), &turns);
}

#[test]
fn ac_12_a_tool_call_fails_a_call_unless_the_profile_allows_tools() {
    let narrated = r#"say stray "$m1"; tool tool_call t; say a "$m2""#;
    let turns = [
        (narrated, TOOL),
        ("tool tool_call_update t; say stray", TOOL),
        ("say stray; tool tool_call t; sleep 600", TOOL),
        ("say stray; printf 'note: '; tool tool_call t; say stray", Err("malformed JSON-RPC")),
        ("say stray; permission", TOOL),
        ("permission; say a", Ok("a")),
    ];
    assert_turns("", ShellAgent::default(), &turns);

    let turns = [
        (narrated, Ok("a")),
        (r#"say stray "$m1"; say stray "$m2"; tool tool_call t; say a; say b"#, Ok("ab")),
        ("tool tool_call t; say stray; tool tool_call_update u; say a", Ok("a")),
        (r#"tool tool_call t; say a "$m1"; tool tool_call_update t; say b "$m1""#, Ok("ab")),
        ("tool tool_call t; say stray; tool tool_call_update t; say b", TWO),
        ("say stray; permission; say b", TWO),
        ("say stray; tool tool_call t", Err("empty")),
        ("tool tool_call t; permission", Err("after a request for permission")),
    ];
    assert_turns("--allow-tools", ShellAgent::default(), &turns);
}

#[test]
fn a_known_agents_unmarked_signs_are_read() {
    let retry = "say 'Retrying (attempt 1/3, waiting 2s)...'";
    let resumed = "say 'Retry finished, resuming.'";
    let turns = [
        (&*format!("{retry}; say a; {resumed}"), Ok("a")),
        (&*format!("say stray; {retry}; say stray; {resumed}"), Err("broke off")),
    ];
    assert_turns("", named("pi-acp"), &turns);

    // The request and the flood each wait for the host to have read what came before.
    let logged =
        "ask 9 x {}; echo 'Handled error during turn: 1/5' >&2; head -c 300000 /dev/zero >&2";
    let turns = [
        ("say a; usage", Ok("a")),
        ("usage; say stray", TOOL),
        ("say 'Your account was flagged for this; see /cyber-safety'; say a", Ok("a")),
        (&*format!("{logged}; say a"), Ok("a")),
        (&*format!("say stray; {logged}; say stray"), Err("broke off")),
        (&*format!("say stray; {logged}"), Err("broke off")),
    ];
    assert_turns("", named("codex-acp"), &turns);
    let asked = logged.replace("Handled error during turn: 1/5", "stream small=false agent=a");
    let turns = [
        (&*format!("{asked}; tool tool_call t; say a; {asked}; say b"), Ok("ab")),
        (&*format!("{asked}; say stray; {asked}; say stray"), Err("broke off")),
    ];
    assert_turns("--allow-tools", named("OpenCode"), &turns);
    assert_turns("--allow-tools", named("codex-acp"), &[("say stray; usage; say b", TWO)]);
}

#[test]
fn a_greeting_is_no_part_of_the_answer() {
    let opened = r#"reply '{"sessionId":"s"}'"#;
    for greeting in [r#"printf '%s\n' "$(OPENED; say stray)""#, "OPENED; sleep 0.05; say stray"] {
        let agent = ShellAgent::default().on("session/new", greeting.replace("OPENED", opened));
        assert_turns("", agent, &[("say a", Ok("a"))]);
    }
    let late = r#"printf '%s\n' "$(reply null; say stray)""#;
    assert_turns("", ShellAgent::default().on(ShellAgent::PING, late), &[("say a", Ok("a"))]);
    let agent = offering(r#""_meta":{"piAcp":{"startupInfo":"v9"}}"#);
    assert_turns("", agent, &[("say v9; say a", Ok("a")), ("say a; say v9", Ok("av9"))]);
}

#[test]
fn ac_07_a_change_of_model_or_mode_is_an_error_if_the_profile_chose_one() {
    let agent = offering(
        r#""models":{"availableModels":[{"modelId":"big"}]},"modes":{"availableModes":[{"id":"ask"}]}"#,
    );
    let agent = agent.on("session/set_model", "reply null").on("session/set_mode", "reply null");
    let model = |now: &str| {
        let option = format!(r#"{{"id":"model","type":"select","currentValue":"{now}"}}"#);
        format!(r#"update config_option_update '"configOptions":[{option}]'; say a"#)
    };
    let mode = r#"update current_mode_update '"currentModeId":"act"'; say a"#;
    let rerouted = "notice info 'Model rerouted' 'to small'; say a";
    let (kept, left, changed) = (model("big"), model("small"), Err("\"big\" to another"));
    let turns = [(&*kept, Ok("a")), (&left, changed), (rerouted, changed), (mode, Ok("a"))];
    assert_turns("--model big", agent.clone(), &turns);
    let turns = [(mode, Err("\"ask\" to another: act")), (&left, Ok("a")), (rerouted, Ok("a"))];
    assert_turns("--mode ask", agent.clone(), &turns);
    let gemini = r#"reply '{"protocolVersion":1,"agentInfo":{"name":"gemini-cli"}}'"#;
    let turns = [("say '[MODE_UPDATE] act'; say a", Err("\"ask\" to another: act"))];
    assert_turns("--mode ask", agent.clone().on("initialize", gemini), &turns);

    for method in ["session/set_model", "session/set_mode", ShellAgent::PING] {
        let in_one_write = format!(r#"printf '%s\n' "$(reply null; {left})""#);
        let early = agent.clone().on(method, in_one_write);
        assert_turns("--model big --mode ask", early, &[("say stray", changed)]);
    }
}

#[test]
fn an_answer_and_a_reply_may_reach_their_limits_and_go_no_further() {
    let scratch = scratch();
    let letters = |count: usize| format!("$(head -c {count} /dev/zero | tr '\\0' a)");
    let turn = |turn: String| invoke(&scratch, "", &ShellAgent::default().on_prompt(turn));

    let answer = |bytes: usize| turn(format!("say a; say {}; end_turn", letters(bytes - 1)));
    assert_eq!(answer(16 << 20).ok().len(), (16 << 20) + "\n".len());
    answer((16 << 20) + 1).fails("its answer is over 16777216 bytes");

    let (start, end) = (r#"{"stopReason":"end_turn","_":""#, r#""}"#);
    let reply = |bytes: usize| {
        turn(format!("say a; reply '{start}'{}'{end}'", letters(bytes - start.len() - end.len())))
    };
    assert_eq!(reply(1 << 20).ok(), "a\n");
    reply((1 << 20) + 1).fails("is over 1048576 bytes");
}
