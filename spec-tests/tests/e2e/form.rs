//! `plugin config ID edit`, on a real pseudo-terminal.

use serde_json::json;
use spec_tests::e2e::{Scratch, assert_has, assert_lacks};

use crate::terminal::Terminal;
use crate::{NOTES_CONFIG, assert_runs, notes_manifest, peer_pid, with_notes, with_peer};

const ENTER: &str = "\r";
const NEXT: &str = "\x1b[B\r";
const PICKER: &str = "Agent profile";

fn edit(scratch: &Scratch, id: &str) -> Terminal {
    Terminal::run(scratch.command(&format!("plugin config {id} edit")))
}

/// Types `keys` into the notes plugin's picker, saves, and returns the screen.
fn pick(scratch: &Scratch, keys: &str) -> String {
    let mut form = edit(scratch, "notes");
    form.answer(PICKER, keys).answer("Finish", ENTER);
    form.finish()
}

/// Leaves the peer's fields as they are, from the one called `first` on.
fn keep_from<'a>(form: &'a mut Terminal, first: &str) -> &'a mut Terminal {
    let titles = ["Writer", "Helper", "Tone", "Words", "Draft", "API token", "Password"];
    let rest = titles.into_iter().skip_while(|title| *title != first);
    rest.fold(form, |form, title| form.answer(title, ENTER))
}

#[test]
fn ac_09_r11_r13_the_picker_offers_eligible_profiles_and_save_applies_the_choice() {
    let scratch = with_notes();
    for option in ["--workspace w", "--cli-passthrough", "--no-inference", ""] {
        scratch.run(&format!("profile add hidden{} {option} -- true", option.len())).ok();
    }
    scratch.run("profile disable hidden0").ok();
    let host = scratch.serve("");

    let screen = pick(&scratch, "\x1b[B\x1b[B\r");
    assert_has(&screen, "Use the default");
    assert_lacks(&screen, "hidden");
    assert_runs(&scratch, &host, "b");

    pick(&scratch, ENTER);
    assert_runs(&scratch, &host, "b");

    pick(&scratch, "Use the\r");
    assert_eq!(scratch.run("plugin config notes show --json").json(), json!({}));
    assert_runs(&scratch, &host, "a");
}

#[test]
fn r11_a_required_picker_does_not_offer_the_default() {
    let scratch = with_notes();
    scratch.write("notes/manifest.yaml", notes_manifest() + "  required: [agent_profile]\n");
    scratch.run("plugin install notes").ok();
    assert_lacks(&pick(&scratch, NEXT), "Use the default");
    assert_eq!(scratch.read(NOTES_CONFIG), "agent_profile: b\n");
}

#[test]
fn ac_09_r13_an_unavailable_choice_is_shown_and_kept_until_it_is_changed() {
    let scratch = with_notes();
    scratch.run("plugin config notes set agent_profile=b").ok();
    for change in ["profile disable b", "profile remove b"] {
        scratch.run(change).ok();
        assert_has(&pick(&scratch, ENTER), "> b (unavailable)");
        assert_eq!(scratch.read(NOTES_CONFIG), "agent_profile: b\n");
    }
    pick(&scratch, NEXT);
    assert_lacks(&scratch.read(NOTES_CONFIG), "agent_profile");
}

#[test]
fn r13_a_failed_listing_never_clears_the_choice() {
    let scratch = with_notes();
    scratch.run("plugin config notes set agent_profile=b").ok();
    scratch.write("home/settings.db", "not a database");
    assert_has(&pick(&scratch, ENTER), "cannot list the profiles");
    assert_eq!(scratch.read(NOTES_CONFIG), "agent_profile: b\n");
}

#[test]
fn r13_discard_and_ctrl_c_write_nothing_and_restart_nothing() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let pid = peer_pid(&host);
    for last_keys in [NEXT, "\x03", "\x1b"] {
        let mut form = edit(&scratch, "peer");
        keep_from(form.answer("Writer", NEXT), "Helper").answer("Finish", last_keys);
        assert_has(&form.finish(), "nothing was written");
    }
    let mut form = edit(&scratch, "peer");
    form.answer("Writer", NEXT).answer("Helper", "half\x03");
    assert_has(&form.finish(), "nothing was written");

    assert!(!scratch.path("home/plugins/peer.config.yml").exists());
    assert_eq!(peer_pid(&host), pid);
}

#[test]
fn r11_r13_r14_r15_every_kind_of_field_is_edited_and_no_secret_is_shown() {
    let scratch = with_peer();
    scratch.run("plugin config peer set password=marked-old").ok();
    let host = scratch.serve("");
    let pid = peer_pid(&host);

    let mut form = edit(&scratch, "peer");
    form.answer("Writer", NEXT).answer("Helper", "u1\r").answer("Tone", NEXT);
    form.answer("Words", "0\r").answer("Draft", NEXT).answer("API token", "marked-new\r");
    form.answer("Password", ENTER).sees("words is less than the minimum");
    form.answer("Finish", ENTER).answer("Writer", ENTER).answer("Helper", ENTER);
    keep_from(form.answer("Tone", ENTER).answer("Words", "\x7f12\r"), "Draft");
    form.answer("Finish", ENTER);
    assert_lacks(&form.finish(), "marked");

    assert_ne!(peer_pid(&host), pid);
    let expected = json!({
        "writer": "a", "helper": "u1", "tone": "plain", "words": 12, "draft": true,
        "api_token": "marked-new", "password": "marked-old",
    });
    assert_eq!(host.webhook("peer", "config").send("").json(), expected);
}

#[test]
fn a_change_made_while_the_form_is_open_is_not_lost() {
    let scratch = with_peer();
    let mut form = edit(&scratch, "peer");
    keep_from(form.answer("Writer", NEXT), "Helper").sees("? Finish");
    scratch.run("plugin config peer set words=3").ok();
    form.types(ENTER);
    form.finish();
    let saved = scratch.run("plugin config peer show --json").json();
    assert_eq!(saved, json!({"words": 3, "writer": "a"}));
}

#[test]
fn a_vault_reference_is_not_taken_for_a_saved_secret() {
    let scratch = with_peer();
    scratch.write("home/plugins/peer.config.yml", "password: vault:plugin:peer:config:password\n");
    let mut form = edit(&scratch, "peer");
    keep_from(&mut form, "Writer").answer("Finish", NEXT);
    assert_has(&form.finish(), "unresolved");
}

#[test]
fn with_no_terminal_it_points_to_set() {
    with_notes().run("plugin config notes edit").fails("plugin config notes set K=V");
}
