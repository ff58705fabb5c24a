//! The spec suite. `docs/testing.md` explains it, and `docs/traceability.md` indexes it.
//!
//! A test's name starts with the criteria and rules that it holds, as in `ac_07_r10_`.

/// Makes a test of each check, on the reference, and lists them for the gallery.
macro_rules! checks {
    ($($check:ident),* $(,)?) => {
        pub const CHECKS: &[crate::trial::Check] =
            &[$(crate::trial::Check { name: stringify!($check), run: $check }),*];

        mod reference {
            $(#[test]
            fn $check() {
                crate::trial::Check { name: stringify!($check), run: super::$check }.must_hold();
            })*
        }
    };
}

mod ac_01;
mod ac_02;
mod ac_03;
mod ac_04;
mod ac_05;
mod ac_06;
mod ac_07;
mod ac_08;
mod ac_09;
mod ac_10;
mod ac_11;
mod ac_12;
mod cases;
mod clause;
mod deadlines;
mod dispatcher;
mod matrix;
mod model;
mod page;
mod races;
mod replies;
mod sizes;
mod snapshots;
#[cfg(feature = "full")]
mod stores;
mod traceability;
mod trial;
mod wire;

/// Every check that takes a subject and needs no store.
fn all_checks() -> impl Iterator<Item = &'static trial::Check> {
    [
        ac_01::CHECKS,
        ac_02::CHECKS,
        ac_03::CHECKS,
        ac_04::CHECKS,
        ac_05::CHECKS,
        ac_06::CHECKS,
        ac_07::CHECKS,
        ac_08::CHECKS,
        ac_09::CHECKS,
        ac_10::CHECKS,
        ac_11::CHECKS,
        ac_12::CHECKS,
    ]
    .into_iter()
    .flatten()
}
