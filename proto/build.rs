//! Generates the wire code from the definitions beside this file, without protoc.

#[cfg(feature = "sdk")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    // R15: these hold prompts, answers or secrets, so `wire` gives them a `Debug` that does not.
    let private = [
        "InvokeUtilityAgentRequest",
        "InvokeUtilityAgentWithOptionsRequest",
        "InvokeUtilityAgentResponse",
        "GetConfigResponse",
        "WebhookRequest",
        "WebhookResponse",
        "PluginActionRequest",
        "PluginActionResponse",
        "Event",
    ];
    let mut config = prost_build::Config::new();
    config.skip_debug(private.map(|name| format!(".kandev.plugin.v1.{name}")));
    config.bytes(["."]);

    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["plugin.proto", "go_plugin.proto"], ["proto"])?;
    tonic_prost_build::configure().build_transport(false).compile_fds_with_config(files, config)?;
    Ok(())
}

#[cfg(not(feature = "sdk"))]
fn main() {}
