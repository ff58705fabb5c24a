//! A fuzzer's bytes as a series of choices. The committed corpus depends on their order.

/// Past its end every byte is zero, and zero always makes the ordinary choice.
pub(super) struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    pub(super) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A length below `limit`, then that many bytes.
    pub(super) fn bytes(&mut self, limit: usize) -> &'a [u8] {
        let length = self.below(limit);
        self.0.split_off(..length).unwrap_or_else(|| self.rest())
    }

    /// One of `words`, or any bytes.
    pub(super) fn word(&mut self, words: &[&'static str]) -> &'a [u8] {
        if self.one_in(4) { self.bytes(64) } else { self.pick(words).as_bytes() }
    }

    pub(super) fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }
}
