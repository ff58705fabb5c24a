//! What each operation takes.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::recorder::{PendingCall, Recording};
use super::session::{EarlyEnd, POLL, Session, is_unserved};
use crate::audit::driver::Stop;
use crate::audit::fixtures::probe::Order;
use crate::audit::history;
use crate::spec::model::{
    Call, Change, Declarations, Id, Operation, Outage, Plugin, Reads, Rpc, Which,
};

/// A change that takes this long may be waiting for the calls that are held.
const BLOCKED_CHANGE: Duration = Duration::from_secs(2);
/// Longer than the times after which hosts call a request slow, or a cached value old.
const PAUSE: Duration = Duration::from_millis(5200);
const UNWIRED_WAIT: Duration = Duration::from_millis(500);
const RESTART_WAIT: Duration = Duration::from_secs(2);

impl Session {
    pub(super) async fn perform(&mut self, operation: Operation) -> Result<(), Stop> {
        for change in self.state().prerequisites(&operation) {
            self.change(change).await?;
        }
        if self.has_new_holds && !matches!(operation, Operation::Hold(_)) {
            self.settle().await;
            self.operator.census().await?;
        }
        match operation {
            Operation::Change(Change::Crash(plugin)) => self.crash(plugin).await,
            Operation::Change(change @ Change::Install(plugin, _, Declarations::SameVersion)) => {
                self.reinstall(plugin, change).await
            }
            Operation::Change(change @ Change::Install(plugin, _, Declarations::Damaged)) => {
                self.install_damaged(plugin, change).await
            }
            Operation::Pause => {
                sleep(PAUSE).await;
                Ok(())
            }
            Operation::Change(change) if self.state().allows(change) => self.change(change).await,
            Operation::Change(_) => Ok(()),
            Operation::Call(call) | Operation::Hold(call) | Operation::Start(call) => {
                self.make_calls(operation.with_call(call.normalized())).await
            }
            Operation::Release(which, outage) => self.release(which, outage).await,
            Operation::Abandon(which) => {
                self.abandon(which).await;
                Ok(())
            }
        }
    }

    pub(super) async fn change(&mut self, change: Change) -> Result<(), Stop> {
        let is_restart = matches!(change, Change::Restart | Change::Mark(_));
        let is_lost =
            |it: &Recording, call: &usize| change.restarts(it.history.calls[*call].call.plugin);
        // The run of a call whose prompt is not unique could be taken for another's.
        let loses_track = self.recorder.read(|it| {
            it.pending
                .keys()
                .any(|call| is_lost(it, call) && !it.history.calls[*call].call.prompt.is_unique())
        });
        if is_restart || loses_track {
            self.drain().await;
        }
        let recorder = self.recorder.clone();
        let unblock = async {
            sleep(BLOCKED_CHANGE).await;
            recorder.write(Recording::release_all);
            std::future::pending().await
        };
        tokio::select! { changed = self.operator.change(change) => changed?, () = unblock => {} }

        self.probes.retain(|plugin, _| !change.restarts(*plugin));
        self.is_serving &= !is_restart;
        self.is_wired &= !is_restart;
        let lost: Vec<_> = self
            .recorder
            .read(|it| it.pending.keys().copied().filter(|call| is_lost(it, call)).collect());
        if !lost.is_empty() {
            self.recorder.write(|it| it.release(&lost, false));
            self.settle().await;
        }
        Ok(())
    }

    /// The contract does not ask a host to start a plugin again. If it does not, the scenario ends.
    async fn crash(&mut self, plugin: Plugin) -> Result<(), Stop> {
        self.drain().await;
        let orders = self.connect(plugin).await?.orders.clone();
        // The probe's end shows in the closing of this channel.
        let _ = orders.send(Order::Crash);
        let _ = timeout(self.patience.stop, orders.closed()).await;
        self.change(Change::Crash(plugin)).await?;
        self.await_plugin(plugin, RESTART_WAIT, "its crash").await
    }

    /// Ends the scenario unless `plugin` runs within `wait` of `event`.
    async fn await_plugin(
        &mut self,
        plugin: Plugin,
        wait: Duration,
        event: &str,
    ) -> Result<(), Stop> {
        let reconnect = async {
            while self.connect(plugin).await.is_err() {
                sleep(POLL).await;
            }
        };
        if timeout(wait, reconnect).await.is_err() {
            let why = format!("the host does not start a plugin within {wait:?} of {event}");
            return self.give_up(&why);
        }
        Ok(())
    }

    /// A host may keep the package that it has of a version. If it does, the scenario ends.
    async fn reinstall(&mut self, plugin: Plugin, change: Change) -> Result<(), Stop> {
        self.drain().await;
        self.change(change).await?;
        if self.connect(plugin).await?.greeting.package == self.operator.packages {
            return Ok(());
        }
        self.give_up("the host ignores a second package of one version")
    }

    /// A host may take the package as an upgrade, or refuse it and go on with the one that it has.
    async fn install_damaged(&mut self, plugin: Plugin, change: Change) -> Result<(), Stop> {
        self.drain().await;
        match self.change(change).await {
            Err(Stop::NotApplicable(_)) => self.probes.remove(&plugin),
            // A driver need not go on after an error.
            Err(Stop::Broken(_)) => return self.give_up("the driver ends at a refused upgrade"),
            taken => return taken,
        };
        self.await_plugin(plugin, self.patience.call, "refusing its upgrade").await?;
        if self.connect(plugin).await?.greeting.package != self.operator.packages {
            return Ok(());
        }
        self.give_up("the host runs a package that it has refused")
    }

    /// Ends the scenario, at no cost to the verdict.
    fn give_up(&mut self, why: &str) -> Result<(), Stop> {
        self.early_end.get_or_insert(EarlyEnd::PluginLost);
        Err(Stop::NotApplicable(why.into()))
    }

    async fn make_calls(&mut self, operation: Operation) -> Result<(), Stop> {
        let Some(call) = operation.call() else { return Ok(()) };
        let restarts = matches!(call.outage, Outage::Unwired | Outage::Booted);
        if restarts || call.outage.is_stall() {
            self.drain().await;
        }
        // A plain call finds out for itself whether the host is ready, and so meets it first.
        let is_plain = operation == Operation::Call(call) && call.outage == Outage::None;
        if !restarts {
            if !is_plain || call.reads == Reads::Counted {
                self.await_serving().await?;
            }
            self.connect(call.plugin).await?;
        }
        let begun = self.operator.set_outage(call.outage, call.plugin, true).await;
        if restarts && begun.is_ok() {
            self.probes.clear();
            (self.is_serving, self.is_wired) = (false, call.outage == Outage::Unwired);
        }
        begun?;
        let mut made = Ok(());
        let are_together = call.outage.is_stall() && operation == Operation::Call(call);
        for _ in 0..if are_together { 1 } else { call.times } {
            if made.is_ok() && self.early_end.is_none() {
                made = self.make_call(operation, call).await;
            }
        }
        if call.outage != Outage::None && self.has_new_holds {
            self.settle().await;
        }
        self.operator.set_outage(call.outage, call.plugin, false).await?;
        if call.outage == Outage::Unwired {
            self.settle().await;
        }
        made
    }

    async fn make_call(&mut self, operation: Operation, call: Call) -> Result<(), Stop> {
        let boot_call = self.connect(call.plugin).await?.greeting.boot_call;
        let id = match call.id {
            Id::Saved(property) => match self.read_config(call.plugin).await? {
                Some(mut config) => config.remove(property.key()),
                None => return Ok(()),
            },
            id => self.state().text(id, call.plugin),
        };
        self.operator.begin_census().await?;
        if operation != Operation::Call(call) {
            self.has_new_holds |= operation == Operation::Hold(call);
            self.launch(call, id, operation == Operation::Hold(call));
            return Ok(());
        }
        if call.outage.is_stall() {
            return self.make_stalled_calls(call, id).await;
        }

        if call.outage == Outage::Unwired {
            // A host may keep the call until it is wired, so the outage does not wait for its end.
            let index = self.launch(call, id, false);
            self.recorder.until(UNWIRED_WAIT, |it| !it.pending.contains_key(&index)).await;
            return Ok(());
        }

        let is_counted =
            call.reads == Reads::Counted && self.recorder.read(|it| it.pending.is_empty());
        let before = if is_counted { Some(self.operator.reads().await) } else { None };
        let mut index = self.launch(call, id.clone(), false);
        self.settle().await;
        if !self.is_serving && call.rpc != Rpc::Future {
            if self.dismiss_if_early(index) {
                self.await_serving().await?;
                index = self.launch(call, id, false);
                self.settle().await;
            }
            self.is_serving |= self.state().is_permitted(&call);
        }
        if let Some(before) = before.transpose()? {
            let after = self.operator.reads().await?;
            let (default, profiles) =
                (after.default - before.default, after.profiles - before.profiles);
            self.recorder.write(|it| {
                it.history.calls[index].reads = Some(history::Reads { default, profiles })
            });
        }
        if call.outage == Outage::Booted && !boot_call.is_some_and(is_unserved) {
            let why = "the host was wired before a plugin could call it";
            return Err(Stop::NotApplicable(why.into()));
        }
        Ok(())
    }

    /// Makes calls together while reads hang, and cancels those that do not end, the oldest first.
    /// If a host lets them share one read, the end of the first takes the others with it.
    async fn make_stalled_calls(&mut self, call: Call, id: Option<String>) -> Result<(), Stop> {
        let allowed = self.state().allowed(&call);
        let must_hang = match call.outage {
            Outage::DefaultStalled => allowed.default_reads() > 0,
            _ => !allowed.profiles.is_empty(),
        };
        let wait = if must_hang && !call.ending.is_interruption() {
            self.recorder.quiet(self.patience)
        } else {
            self.patience.stop
        };
        let recorder = self.recorder.clone();
        let ends =
            async |index, wait| recorder.until(wait, |it| !it.pending.contains_key(&index)).await;
        let (mut calls, mut has_ended) = (Vec::new(), false);
        for _ in 0..call.times {
            let index = self.launch(call, id.clone(), false);
            has_ended |= ends(index, wait).await;
            calls.push(index);
        }
        for (position, index) in calls.into_iter().enumerate() {
            if position > 0 {
                ends(index, wait).await;
            }
            recorder.write(|it| it.cancel(index));
            ends(index, self.patience.call).await;
        }
        self.settle().await;
        if must_hang && has_ended && !call.ending.is_interruption() {
            return Err(Stop::Cannot(
                "the driver's stall does not hold a call that must read".into(),
            ));
        }
        Ok(())
    }

    async fn release(&mut self, which: Which, outage: Outage) -> Result<(), Stop> {
        // This shows that queued calls are still so after the changes made meanwhile.
        if self.recorder.read(|it| it.pending.values().any(|call| call.runs == 0)) {
            self.recorder.await_quiet(self.patience).await;
        }
        self.operator.set_outage(outage, Plugin::Permitted, true).await?;
        let calls = self.select(which, |pending, _| pending.is_held());
        self.recorder.write(|it| it.release(&calls, false));
        self.settle().await;
        self.operator.set_outage(outage, Plugin::Permitted, false).await
    }

    async fn abandon(&mut self, which: Which) {
        let calls = self.select(which, |_, call| call.prompt.is_unique());
        let any_queued =
            self.recorder.read(|it| calls.iter().any(|call| it.pending[call].runs == 0));
        self.recorder.write(|it| it.release(&calls, true));
        self.recorder
            .until(self.patience.call, |it| !calls.iter().any(|call| it.pending.contains_key(call)))
            .await;
        self.settle().await;
        if any_queued {
            self.recorder.await_quiet(self.patience).await;
        }
    }

    /// The pending calls that `which` picks among those that `is_fit`, the latest first.
    fn select(&self, which: Which, is_fit: impl Fn(&PendingCall, &Call) -> bool) -> Vec<usize> {
        self.recorder.read(|it| {
            let fit = it
                .pending
                .iter()
                .filter(|(index, pending)| is_fit(pending, &it.history.calls[**index].call));
            let mut fit = fit.map(|(index, _)| *index).rev();
            match which {
                Which::All => fit.collect(),
                Which::Oldest => Vec::from_iter(fit.next_back()),
                Which::Newest => Vec::from_iter(fit.next()),
            }
        })
    }
}
