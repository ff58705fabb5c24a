//! The ways in which one operation can differ from another.

/// A small set of values, of which an operation has one. The first is the plainest.
pub trait Dimension: Copy + PartialEq + 'static {
    /// Every value.
    const ALL: &'static [Self];
    /// The value that an operation has unless it says otherwise.
    const PLAIN: Self = Self::ALL[0];

    /// Its position in [`ALL`](Self::ALL).
    fn index(self) -> usize;
    /// Its name in a replay command.
    fn word(self) -> &'static str;
    /// What it means, as part of a sentence.
    fn phrase(self) -> &'static str;
    /// The first of the values that one bug is likely to get wrong together.
    fn kind(self) -> Self;

    /// The value with this name.
    fn named(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|value| value.word() == word)
    }

    /// This value without its type, so that values of several dimensions can stand in one list.
    fn value(self) -> Value {
        let (word, phrase, kind) = (self.word(), self.phrase(), self.kind());
        let kind = (kind != Self::PLAIN).then(|| kind.word());
        Value { index: self.index(), word, phrase, kind }
    }
}

/// A value of any [`Dimension`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    /// Its position in its dimension. The plain value is at 0.
    pub index: usize,
    /// Its name in a replay command.
    pub word: &'static str,
    /// What it means.
    pub phrase: &'static str,
    /// The name of its kind, unless that is the plain one.
    pub kind: Option<&'static str>,
}

/// Declares dimensions. Each value is `Name "word" "phrase"`, and may end in `like Other`.
macro_rules! dimensions {
    (@kind $own:ident) => { Self::$own };
    (@kind $own:ident $kind:ident) => { Self::$kind };
    ($($(#[$doc:meta])* $name:ident {
        $($value:ident $word:literal $phrase:literal $(like $kind:ident)?,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`: ", $phrase)] $value,)*
        }

        impl super::Dimension for $name {
            const ALL: &'static [Self] = &[$(Self::$value),*];

            fn index(self) -> usize {
                self as usize
            }

            fn word(self) -> &'static str {
                match self { $(Self::$value => $word,)* }
            }

            fn phrase(self) -> &'static str {
                match self { $(Self::$value => $phrase,)* }
            }

            fn kind(self) -> Self {
                match self { $(Self::$value => dimensions!(@kind $value $($kind)?),)* }
            }
        }
    )*};
}

pub(super) use dimensions;
