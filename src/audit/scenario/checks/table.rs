//! The form of a table of checks, and short names for common steps.

use crate::audit::check::Check;
use crate::audit::flaw::Flaw;
use crate::spec::Criterion;
use crate::spec::model::{
    Call, Capabilities, Change, Declarations, Decoys, Edit, Id, Operation, Outage, Plugin, Profile,
    Property, Which,
};

/// A check of a host, and its scenario.
pub struct NamedCheck {
    /// What it finds out.
    pub check: Check,
    /// The flaw that it is there to show, if not just a wrong outcome. Every scenario is searched
    /// for every flaw, and what another one shows of this flaw is reported here.
    pub flaw: Option<Flaw>,
    /// Its scenario.
    pub steps: &'static [Operation],
    /// Another way to find the same out, for a driver that cannot do the first.
    pub fallback: &'static [Operation],
}

/// Lists checks: `id: criterion [rules] Flaw?, title, [steps] (or [steps])?;`.
macro_rules! checks {
    ($($id:literal: $criterion:ident $rules:tt $($flaw:ident)?, $title:literal,
        [$($step:expr),*] $(or [$($other:expr),*])?;)*) => {
        pub(super) static CHECKS: &[super::table::NamedCheck] = &[$({
            let flaw = checks!(@flaw $($flaw)?);
            let check = super::table::check($id, crate::spec::$criterion, &$rules, flaw, $title);
            let (steps, fallback) = (&const { [$($step),*] }, &const { [$($($other),*)?] });
            super::table::NamedCheck { check, flaw, steps, fallback }
        },)*];
    };
    (@flaw) => { None };
    (@flaw $flaw:ident) => { Some(crate::audit::flaw::Flaw::$flaw) };
}

pub(super) use checks;

pub(super) const fn check(
    id: &'static str,
    criterion: Criterion,
    rules: &'static [u8],
    flaw: Option<Flaw>,
    title: &'static str,
) -> Check {
    use Flaw::*;
    let advisory = matches!(flaw, Some(flaw) if flaw.is_advisory());
    let reported = matches!(flaw, Some(Reads | Created | PromptLogged | ConfigLogged));
    Check { id, criterion, rules, advisory, reported, title }
}

pub(super) const CALL: Call = Call::PLAIN;
pub(super) const NO_DEFAULT: Operation = default_id(Id::Absent);
pub(super) const RESTART: Operation = Operation::Change(Change::Restart);
pub(super) const RELEASE: Operation = Operation::Release(Which::All, Outage::None);

pub(super) const fn call(call: Call) -> Operation {
    Operation::Call(call)
}

pub(super) const fn default(profile: Profile) -> Operation {
    default_id(Id::of(profile))
}

pub(super) const fn default_id(id: Id) -> Operation {
    Operation::Change(Change::SetDefault(id))
}

pub(super) const fn add(profile: Profile) -> Operation {
    Operation::Change(Change::Add(profile))
}

pub(super) const fn edit(profile: Profile, edit: Edit) -> Operation {
    Operation::Change(Change::Edit(profile, edit))
}

pub(super) const fn enable(profile: Profile) -> Operation {
    Operation::Change(Change::Enable(profile))
}

pub(super) const fn disable(profile: Profile) -> Operation {
    Operation::Change(Change::Disable(profile))
}

pub(super) const fn delete(profile: Profile) -> Operation {
    Operation::Change(Change::Delete(profile))
}

pub(super) const fn save(property: Property, profile: Profile) -> Operation {
    save_in(Plugin::Permitted, property, Id::of(profile))
}

pub(super) const fn save_in(plugin: Plugin, property: Property, id: Id) -> Operation {
    Operation::Change(Change::Save(plugin, property, id, Decoys::None))
}

pub(super) const fn upgrade(plugin: Plugin, capabilities: Capabilities) -> Operation {
    Operation::Change(Change::Install(plugin, capabilities, Declarations::Plain))
}
