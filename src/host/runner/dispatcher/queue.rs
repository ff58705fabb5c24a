//! Caps the calls that run at once, and shares the slots between callers.

use std::sync::Arc;

use super::events::CallId;

/// A call first waits for a part of its caller's share, and only then joins the common line. So a
/// busy caller neither holds every slot nor puts its whole backlog ahead of another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Queue {
    slots: usize,
    /// The slots that one caller may hold.
    share: usize,
    max_queued: usize,
    /// The calls that hold a slot, in order of ID.
    holders: Vec<Ticket>,
    /// The calls that wait only for a free slot, oldest first.
    line: Vec<Ticket>,
    /// The calls whose caller has its whole share among the holders and the line, oldest first.
    backlog: Vec<Ticket>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Ticket {
    call: CallId,
    caller: Arc<str>,
    /// A call that has returned holds its slot until its agents are gone.
    has_returned: bool,
}

impl Queue {
    pub(super) fn new(slots: usize, max_queued: usize) -> Self {
        let share = (slots - slots.div_ceil(4)).max(1);
        Self { slots, share, max_queued, holders: vec![], line: vec![], backlog: vec![] }
    }

    /// Lets a call wait for a slot, unless too many of its caller's calls do.
    pub(super) fn admit(&mut self, call: CallId, caller: Arc<str>) -> bool {
        let tickets = self.holders.iter().chain(&self.line).chain(&self.backlog);
        let open = tickets.filter(|it| it.caller == caller && !it.has_returned).count();
        if open >= self.share.saturating_add(self.max_queued) {
            return false;
        }
        let list = if self.has_its_share(&caller) { &mut self.backlog } else { &mut self.line };
        list.push(Ticket { call, caller, has_returned: false });
        true
    }

    /// Gives a free slot to the first call in the line.
    pub(super) fn grant(&mut self) -> Option<CallId> {
        if self.line.is_empty() || self.holders.len() == self.slots {
            return None;
        }
        let ticket = self.line.remove(0);
        let call = ticket.call;
        self.holders.insert(self.holders.partition_point(|it| it.call < call), ticket);
        Some(call)
    }

    /// Stops counting a call against its caller's limit, although it still holds its slot.
    pub(super) fn mark_returned(&mut self, call: CallId) {
        if let Some(ticket) = self.holders.iter_mut().find(|it| it.call == call) {
            ticket.has_returned = true;
        }
    }

    /// Takes away a call's slot, or its place.
    pub(super) fn remove(&mut self, call: CallId) {
        let take = |list: &mut Vec<Ticket>| list.extract_if(.., |it| it.call == call).next();
        match take(&mut self.holders).or_else(|| take(&mut self.line)) {
            Some(left) => {
                self.line.extend(self.backlog.extract_if(.., |it| it.caller == left.caller).next());
            }
            None => drop(take(&mut self.backlog)),
        }
    }

    /// Whether the next call of this one's caller would have to wait.
    pub(super) fn is_scarce_for(&self, call: CallId) -> bool {
        self.holders.len() == self.slots
            || self.holders.iter().any(|it| it.call == call && self.has_its_share(&it.caller))
    }

    fn has_its_share(&self, caller: &str) -> bool {
        let tickets = self.holders.iter().chain(&self.line);
        tickets.filter(|it| &*it.caller == caller).count() == self.share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four slots, of which each caller may hold three, with one held for each of `callers`.
    fn holding(callers: &[&str]) -> Queue {
        let mut queue = Queue::new(4, 0);
        for (number, caller) in (0..).zip(callers) {
            assert!(queue.admit(CallId(number), (*caller).into()));
            assert_eq!(queue.grant(), Some(CallId(number)));
        }
        queue
    }

    #[test]
    fn slots_are_scarce_for_a_caller_once_all_or_its_whole_share_are_held() {
        assert!(!holding(&["a", "a", "b"]).is_scarce_for(CallId(0)));
        assert!(holding(&["a", "a", "a"]).is_scarce_for(CallId(0)));
        assert!(holding(&["a", "a", "b", "b"]).is_scarce_for(CallId(0)));
        assert!(!holding(&["a", "a", "a"]).is_scarce_for(CallId(3)));
    }
}
