//! Agents that want a log-in.

use spec_tests::e2e::{assert_has, assert_lacks};

use super::cases::{ALL, CODEX, ZED_CODEX};
use super::check_each;
use super::user::User;

/// Codex and opencode ask for a log-in only to such a provider. It is at the mock's address.
fn use_the_vendors_provider(User { scratch, .. }: &User) {
    for (file, old, new) in [
        ("user/.codex/config.toml", "model_provider = \"mock\"", ""),
        ("user/.config/opencode/opencode.json", "openai-compatible", "anthropic"),
    ] {
        scratch.write(file, scratch.read(file).replace(old, new));
    }
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_with_no_key_the_error_says_how_to_log_in_and_no_method_is_tried() {
    check_each(ALL, |case, user| {
        let scratch = &user.scratch;
        let wrapper = format!("tee {:?} | {:?}", scratch.path("heard"), user.launcher);
        let wrapper = scratch.script(&format!("bin/heard-{}", case.agent.name), &wrapper);
        scratch.run_with("profile add a --replace --", &[&wrapper]).ok();
        use_the_vendors_provider(user);
        scratch.write("user/.local/share/opencode/auth.json", "{}");
        user.replace_key("dummy", "");

        let _model = scratch.mock_model("ok");
        let error = scratch.run("invoke the-prompt").fails(case.no_key);
        assert_has(&error, "log in with the agent's own program, or give it a key with --env");
        assert_has(&scratch.read("heard"), "session/new");
        assert_lacks(&scratch.read("heard"), "authenticate");
        assert_eq!(scratch.read("requests"), "");
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_codex_stores_a_key_only_if_the_profile_names_that_login() {
    check_each([CODEX, ZED_CODEX], |case, user| {
        let scratch = &user.scratch;
        use_the_vendors_provider(user);
        let method = if case.agent.name == "codex" { "api-key" } else { "openai-api-key" };

        user.set_profile("--env OPENAI_API_KEY=dummy-key");
        assert_has(&scratch.run("invoke the-prompt").fails("its log-in methods: "), method);
        assert_eq!(scratch.read("user/.codex/auth.json"), "");
        user.set_profile(&format!("--env OPENAI_API_KEY=dummy-key --auth-method {method}"));
        assert_eq!(user.ask("ok", "the-prompt").0.ok(), "MOCK answer\n");
        assert_has(&scratch.read("user/.codex/auth.json"), "dummy-key");
    });
}

#[test]
#[ignore = "needs the npm agents and the Go peer"]
fn ac_07_a_refused_key_is_an_error_with_the_agents_cause() {
    check_each(ALL, |case, user| {
        user.replace_key("dummy", "expired");
        assert_lacks(&user.ask("ok", "the-prompt").0.fails(case.refused_key), "the-prompt");
    });
}
