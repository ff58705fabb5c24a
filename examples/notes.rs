//! A plugin that summarises notes on the profile that its operator picked, else on the default.

use std::process::ExitCode;
use std::sync::Arc;

use utility_host::sdk::{self, HandlerError, Host, Plugin, WebhookRequest, WebhookResponse};

struct Notes;

#[sdk::async_trait]
impl Plugin for Notes {
    async fn handle_webhook(
        &self,
        host: Arc<dyn Host>,
        request: WebhookRequest,
    ) -> Result<WebhookResponse, HandlerError> {
        let prompt = format!("Summarise these notes:\n\n{}", str::from_utf8(&request.body)?);
        let options = sdk::preference(&*host, "agent_profile").await?;
        let summary = host.invoke_utility_agent(&prompt, &[options]).await?;
        Ok(WebhookResponse::text(200, summary))
    }
}

fn main() -> ExitCode {
    sdk::serve(Notes)
}
