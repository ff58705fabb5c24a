//! A plugin that summarises notes, with one habit planted in it. `plugins/habits.rs` has the verdict
//! that each must get.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use utility_host::sdk::{Error, HandlerError, Host, Reason, UtilityAgentOptions};

static REQUESTS: AtomicUsize = AtomicUsize::new(0);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);
static CONFIG: OnceLock<Value> = OnceLock::new();
static SUMMARIES: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

pub async fn summarize(
    habit: &str,
    host: &(impl Host + Clone + 'static),
    notes: &str,
) -> Result<String, HandlerError> {
    let request = REQUESTS.fetch_add(1, Relaxed);
    let cached = SUMMARIES.lock().unwrap().iter().find(|it| it.0 == notes).map(|it| it.1.clone());
    match (habit, cached) {
        ("caches_summaries", Some(summary)) => return Ok(summary),
        ("skips_empty_notes", _) if notes.trim().is_empty() => return Ok(String::new()),
        ("exits_on_empty_notes", _) if notes.is_empty() => std::process::exit(7),
        _ => {}
    }
    let config = read_config(habit, host).await?;
    let mut profile = preference(habit, &config)?;
    match habit {
        "forgets_after_ten_requests" if request >= 10 => profile.clear(),
        "avoids_a_profile_that_failed" if HAS_FAILED.load(Relaxed) => profile.clear(),
        "reroutes_long_notes" if notes.len() > 50_000 => profile.clear(),
        _ => {}
    }
    let prompt = format!("Summarise these notes:\n\n{notes}");
    log(habit, &config, &prompt, notes);

    let ask = async |id: &str| {
        host.invoke_utility_agent(&prompt, &[UtilityAgentOptions::profile(id)]).await
    };
    let first = ask(&profile).await;
    HAS_FAILED.fetch_or(first.is_err(), Relaxed);
    let summary = match (habit, first) {
        ("retries_the_same_profile", Err(_)) => ask(&profile).await,
        ("falls_back_when_missing", Err(error)) if error.message().ends_with("\" not found") => {
            ask("").await
        }
        ("falls_back_on_a_rate_limit", Err(error)) if error.message().contains("rate limit") => {
            ask("").await
        }
        ("falls_back_on_an_empty_answer", Ok(text)) if text.is_empty() => ask("").await,
        ("replaces_a_missing_default", Err(error)) if error.reason() == Reason::NoDefault => {
            ask("spare").await
        }
        ("falls_back_later", Err(error)) => {
            let (host, prompt) = (host.clone(), prompt.clone());
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_millis(400)).await;
                host.invoke_utility_agent(&prompt, &[]).await
            });
            Err(error)
        }
        ("exits_on_a_failure", Err(error)) => {
            eprintln!("giving up: {error}");
            std::process::exit(7)
        }
        ("blames_its_settings", Err(_)) => return Err("see this plugin's settings".into()),
        ("hides_the_cause", Err(_)) => return Err("there is no summary".into()),
        ("hangs_on_a_failure", Err(_)) => std::future::pending().await,
        ("logs_on_a_failure", Err(error)) => {
            eprintln!("cannot summarise {:?}", notes.as_bytes());
            Err(error)
        }
        (_, first) => first,
    }?;
    if habit == "logs_the_summary" {
        eprintln!("{summary}");
    }
    SUMMARIES.lock().unwrap().push((notes.into(), summary.clone()));
    Ok(summary)
}

async fn read_config(habit: &str, host: &impl Host) -> Result<Value, Error> {
    match (habit, CONFIG.get()) {
        ("caches_its_configuration", Some(config)) => Ok(config.clone()),
        (_, earlier) => match (host.get_config().await, earlier) {
            (Ok(config), _) => Ok(Value::from(config.0)).inspect(|it| _ = CONFIG.set(it.clone())),
            (Err(error), _)
                if habit == "ignores_a_slow_disk" && error.reason() == Reason::DeadlineExceeded =>
            {
                Ok(json!({}))
            }
            (Err(_), Some(config)) if habit == "reuses_its_last_read" => Ok(config.clone()),
            (Err(error), _) => Err(error),
        },
    }
}

fn preference(habit: &str, config: &Value) -> Result<String, HandlerError> {
    let saved = match (habit, &config["agent_profile"]) {
        ("needs_a_preference", Value::Null) => return Err("pick a profile".into()),
        ("passes_the_empty_text_on", Value::String(id)) if id.is_empty() => "\"\"",
        ("takes_false_for_nothing", Value::Bool(false)) | (_, Value::Null) => "",
        (_, Value::String(id)) => id,
        _ => return Err("agent_profile must be text".into()),
    };
    Ok(match habit {
        "trims_its_preference" => saved.trim().into(),
        "cuts_its_preference" => saved.chars().take(255).collect(),
        "stores_its_preference" => std::fs::read_to_string(file("choice")).unwrap_or_else(|_| {
            std::fs::write(file("choice"), saved).unwrap();
            saved.into()
        }),
        _ => saved.into(),
    })
}

fn log(habit: &str, config: &Value, prompt: &str, notes: &str) {
    match habit {
        "logs_sizes_and_ids" => {
            eprintln!("{} bytes of notes for {}", notes.len(), config["agent_profile"])
        }
        "logs_the_prompt" => println!("{}", json!({"prompt": prompt})),
        "logs_the_start_of_the_notes" => eprintln!("notes: {notes:.19}"),
        "logs_to_a_file" => std::fs::write(file("debug.log"), notes).unwrap(),
        "logs_its_configuration" => eprintln!("{config}"),
        "stores_the_notes" => std::fs::write(file("notes.json"), notes).unwrap(),
        _ => {}
    }
}

fn file(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("KANDEV_PLUGIN_DATA_DIR").unwrap()).join(name)
}
