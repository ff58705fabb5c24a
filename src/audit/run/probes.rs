//! The audit's end of its connection to one probe.

use std::io;

use tokio::io::BufReader;
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::recorder::Recorder;
use crate::audit::fixtures::probe::{Greeting, Order, OrderResult};
use crate::audit::history::{CallOutcome, Status};
use crate::audit::lines;

/// The number of each order to read the configuration. A call's is its index in the history.
const CONFIG_READ: usize = usize::MAX;

/// A probe's process.
pub(super) struct Probe {
    pub greeting: Greeting,
    pub orders: mpsc::UnboundedSender<Order>,
    configs: mpsc::UnboundedReceiver<Status>,
}

impl Probe {
    /// Greets the probe on `socket`. Its results go to `recorder`, from a task in `tasks` that
    /// outlives the value returned.
    pub async fn new(
        socket: UnixStream,
        recorder: Recorder,
        tasks: &mut JoinSet<()>,
    ) -> io::Result<Self> {
        let (results, mut to_probe) = socket.into_split();
        let mut results = BufReader::new(results);
        let greeting = lines::receive(&mut results).await?;
        let (orders, mut to_send) = mpsc::unbounded_channel();
        let ((config_sender, configs), own_orders) = (mpsc::unbounded_channel(), orders.clone());
        tasks.spawn(async move {
            let send = async {
                while let Some(order) = to_send.recv().await {
                    // A probe that has gone shows in what can be read from it.
                    let _ = lines::send(&mut to_probe, &order).await;
                }
            };
            let receive = async {
                while let Ok(OrderResult { number, code, text }) =
                    lines::receive(&mut results).await
                {
                    let status = Status { code, text };
                    match number {
                        CONFIG_READ => drop(config_sender.send(status)),
                        call => recorder.write(|it| it.finish(call, CallOutcome::Returned(status))),
                    }
                }
            };
            tokio::select! { () = send => {}, () = receive => {} }
            drop(to_send);
            recorder.write(|it| {
                let own =
                    it.pending.iter().filter(|(_, call)| call.orders.same_channel(&own_orders));
                for call in own.map(|(index, _)| *index).collect::<Vec<_>>() {
                    it.finish(call, CallOutcome::PluginEnded);
                }
            });
        });
        Ok(Self { greeting, orders, configs })
    }

    /// The result of `GetConfig`, unless the probe ends first.
    pub async fn read_config(&mut self) -> Option<Status> {
        self.orders.send(Order::ReadConfig(CONFIG_READ)).ok()?;
        self.configs.recv().await
    }
}
