//! The questions about types that `workflow!` leaves to rustc, each with its own message.

use std::{fmt::Debug, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Data, Needs, Workflow};

/// `T`, provided that the constant compiles: `Checked<T, { <T as Saved>::CHECK }>`.
///
/// If it does not, this is an erroneous type, of which rustc says nothing more. So a missing
/// derive is one error at the user's tokens, not one for each use in generated code.
pub type Checked<T, const CHECK: usize> = <[(); CHECK] as Passed<T>>::Type;

pub trait Passed<T: ?Sized> {
    type Type: ?Sized;
}

impl<T: ?Sized, const CHECK: usize> Passed<T> for [(); CHECK] {
    type Type = T;
}

/// Declares traits that hold exactly where some bounds do, and that never list those bounds.
macro_rules! questions {
    ($($(#[$message:meta])* $name:ident $(<$other:ident>)? for [$($generics:tt)*] $holder:ty;)*) => {$(
        $(#[$message])*
        pub trait $name $(<$other>)? {
            const CHECK: usize = 0;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name $(<$other>)? for $holder {}
    )*};
}

questions! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be saved with a run",
        label = "must be `Serialize`, `Deserialize`, `Send` and `Sync`",
        note = "put `#[typed_workflow::data]` on each type of yours in it, and use `Arc` for any `Rc`"
    )]
    Saved for [T: Data] T;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be described to an agent or a person and saved with a run",
        label = "must be `JsonSchema`, `Serialize`, `Deserialize`, `Send` and `Sync`",
        note = "put `#[typed_workflow::data]` on each type of yours in it, and use `Arc` for any `Rc`"
    )]
    Submitted for [T: Data + JsonSchema] T;

    // The two below ask for no auto trait, which would look into the type that holds the field.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be part of a type that `workflow!` generates",
        label = "must be `Clone`, `Debug`, `Serialize` and `Deserialize`",
        note = "put `#[typed_workflow::data]` and `#[derive(Clone, Debug)]` on each type of yours in it"
    )]
    SavedPart for [T: Clone + Debug + Serialize + DeserializeOwned] T;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a field that an agent or a person fills in",
        label = "must be `Clone`, `Debug`, `JsonSchema`, `Serialize` and `Deserialize`",
        note = "put `#[typed_workflow::data]` and `#[derive(Clone, Debug)]` on each type of yours in it"
    )]
    SubmittedPart for [T: Clone + Debug + JsonSchema + Serialize + DeserializeOwned] T;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be the `deps` of a workflow, whose steps move between threads",
        label = "must be `Send` and `Sync`",
        note = "use `Arc` for `Rc`, and `Mutex` for `RefCell`"
    )]
    Shared for [T: Send + Sync + 'static] T;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a workflow",
        label = "a `call` runs a workflow that `workflow!` has declared"
    )]
    Callable for [T: Workflow] T;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` has `deps`, and the workflow that calls it does not have the same",
        label = "called with `{Deps}` for its deps",
        note = "give both workflows the same `deps` setting"
    )]
    CallableWith<Deps> for [Deps, T: Needs<Deps>] T;

    #[diagnostic::on_unimplemented(
        message = "this step gives `{Self}`, but the workflow's `output` is `{Output}`",
        label = "every step into `end` must give the `output`",
        note = "change the step's `output`, or lead it to a `compute` that converts it"
    )]
    Gives<Output> for [Output] Output;

    #[diagnostic::on_unimplemented(
        message = "this edge has no output to give, but the workflow's `output` is `{Self}`",
        label = "no step has just succeeded here",
        note = "lead it to `fail \"..\"`, or to a `compute` that makes the output"
    )]
    NoOutput for [] ();
}

#[diagnostic::on_unimplemented(
    message = "this `call` has no `input`, but the workflow that it runs takes `{Self}`",
    label = "needs an input",
    note = "add `input: |..| Input {{ .. }}`"
)]
pub trait NoInput {
    const VALUE: Self;
}

#[diagnostic::do_not_recommend]
impl NoInput for () {
    const VALUE: Self = ();
}

#[diagnostic::on_unimplemented(
    message = "a `timeout` closure gives a `Duration` or an `Option<Duration>`, not `{Self}`",
    label = "try `Duration::from_secs(..)`"
)]
pub trait IntoTimeout {
    fn into_timeout(self) -> Option<Duration>;
}

#[diagnostic::do_not_recommend]
impl IntoTimeout for Duration {
    fn into_timeout(self) -> Option<Duration> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl IntoTimeout for Option<Duration> {
    fn into_timeout(self) -> Option<Duration> {
        self
    }
}
