//! Generates the wire code from the definitions beside this file, without protoc.

#[cfg(feature = "sdk")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use protox::prost_reflect::FieldDescriptor;

    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_source_info(true).include_imports(true);
    compiler.open_files(["plugin.proto", "go_plugin.proto"])?;

    let mut config = prost_build::Config::new();
    config.bytes(["."]);

    // prost ignores `debug_redact`, so `pb.rs` makes the `Debug` of such messages from this list.
    let is_redacted = |field: &FieldDescriptor| field.options().has_field_by_name("debug_redact");
    let (mut redacted, mut shown_fields) = (Vec::new(), String::new());
    for message in compiler.descriptor_pool().all_messages() {
        let (hidden, shown): (Vec<_>, Vec<_>) = message.fields().partition(is_redacted);
        if !hidden.is_empty() {
            redacted.push(format!(".{}", message.full_name()));
            let shown = Vec::from_iter(shown.iter().map(FieldDescriptor::name)).join(", ");
            shown_fields += &format!("debug_only!({} {{ {shown} }});\n", message.name());
        }
    }
    config.skip_debug(redacted);
    std::fs::write(std::env::var("OUT_DIR")? + "/debug.rs", shown_fields)?;

    tonic_prost_build::configure()
        .build_transport(false)
        // A service that implements some methods still compiles when another is added.
        .generate_default_stubs(true)
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    Ok(())
}

#[cfg(not(feature = "sdk"))]
fn main() {}
