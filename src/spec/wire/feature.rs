//! The ways in which a request can differ from a plain one, and what each asks of a host.

/// What a host owes a request, from the most acceptable request to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    /// It must take the request for the call that it encodes.
    Serve,
    /// It may do that, or refuse it.
    ServeOrRefuse,
    /// It should refuse it. Serving it as Go's libraries do breaks no criterion.
    ShouldRefuse,
    /// It must refuse it, and run nothing.
    Refuse,
}

macro_rules! features {
    ($($duty:ident { $($name:ident: $text:literal,)* })*) => {
        /// One way in which a request differs from a plain one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($(#[doc = concat!("It has ", $text, ".")] $name,)*)*
        }

        impl Feature {
            /// Every feature, in the order of their duties.
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            /// What it asks of a host.
            pub fn duty(self) -> Duty {
                match self { $($(Self::$name)|* => Duty::$duty,)* }
            }

            /// Words that can follow "a request with". Baselines hold them, so they must not change.
            pub fn text(self) -> &'static str {
                match self { $($(Self::$name => $text,)*)* }
            }
        }
    };
}

features! {
    Serve {
        UnknownField: "an unknown field",
        Group: "a group",
        RepeatedField: "a repeated field",
        ProfileFirst: "profile_id before prompt",
        EmptyProfile: "an empty profile_id",
        PaddedVarint: "a padded varint",
        LongValue: "a value of 128 bytes or more",
        UnusualText: "text other than letters, digits and hyphens",
        Timeout: "a timeout",
        Metadata: "metadata",
    }
    ServeOrRefuse {
        BlankPrompt: "a blank prompt",
        WideVarint: "a key or length padded past 5 bytes",
        Encoding: "a grpc-encoding other than identity",
        ContentType: "a content type other than gRPC's for protobuf",
        UnusualMetadata: "large, reserved or malformed metadata",
    }
    ShouldRefuse {
        WrongWireType: "a known field of the wrong wire type",
        DeepGroups: "a field inside 100 groups or more",
        LargeNumberInGroup: "a field number past 2^29 - 1 inside a group",
        BytesAfterMessage: "bytes after its message",
        MalformedTimeout: "a malformed timeout",
    }
    Refuse {
        VarintCutShort: "a varint cut short",
        VarintOverflow: "a varint of more than 64 bits",
        ValueCutShort: "a value cut short",
        FieldZero: "field number 0",
        LargeNumber: "a field number past the largest",
        NoSuchWireType: "wire type 6 or 7",
        OpenGroup: "a group that never ends",
        StrayGroupEnd: "the end of a group that is not open",
        TooManyGroups: "more than 10,001 open groups",
        PromptNotUtf8: "a prompt that is not UTF-8",
        ProfileNotUtf8: "a profile_id that is not UTF-8",
        NoMessage: "no message",
        MessageCutShort: "a message cut short",
        TooLarge: "a message over 4 MiB",
        NoSuchFlag: "a compression flag other than 0 or 1",
        BadCompression: "a compressed message that cannot be decompressed",
    }
}

/// A set of features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub(super) fn insert(&mut self, feature: Feature) {
        self.insert_if(true, feature);
    }

    pub(super) fn insert_if(&mut self, condition: bool, feature: Feature) {
        self.0 |= u64::from(condition) << feature as u8;
    }

    /// Whether `feature` is among them.
    pub fn contains(self, feature: Feature) -> bool {
        self.0 >> feature as u8 & 1 == 1
    }

    /// Whether all of `others` are among them.
    pub fn includes(self, others: Self) -> bool {
        self.0 & others.0 == others.0
    }

    /// Each of them, in the order of their duties.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |feature| self.contains(*feature))
    }

    /// The strictest of their duties.
    pub fn duty(self) -> Duty {
        self.0.checked_ilog2().map_or(Duty::Serve, |last| Feature::ALL[last as usize].duty())
    }
}
