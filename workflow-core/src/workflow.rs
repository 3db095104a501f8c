//! The public face of a type that `workflow!` generates.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::machine::Definition;

/// A workflow whose graph has been checked. `workflow!` implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a workflow",
    note = "a workflow is declared with `workflow! {{ Name {{ .. }} }}`"
)]
pub trait Workflow: Needs<Self::Deps> + 'static {
    /// What a run starts from.
    type Input: Data + JsonSchema;
    /// What a run that reaches `end` gives.
    type Output: Data;
    /// What the host hands to the engine and no run saves.
    type Deps: Send + Sync + 'static;

    #[doc(hidden)]
    fn definition() -> &'static Definition;
}

/// The input type of `W`, which also works as a struct literal: `InputOf::<W> { .. }`.
pub type InputOf<W> = <W as Workflow>::Input;

/// The output type of `W`.
pub type OutputOf<W> = <W as Workflow>::Output;

/// Holds when deps of type `D` are enough for this workflow. One without `deps` takes any.
#[diagnostic::on_unimplemented(
    message = "the workflow `{Self}` needs its `deps`, but is given `{D}`",
    note = "hand them over with `Engine::deps` or `main_with`; a workflow that calls it declares the same `deps`"
)]
pub trait Needs<D> {}

/// A value that can be saved in a journal and read back.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved with a run",
    note = "put `#[typed_workflow::data]` on it, or derive `Serialize` and `Deserialize`"
)]
pub trait Data: Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A node of `W` at which an agent submits a `T`, written `W::node`.
pub struct AgentNode<W, T> {
    pub(crate) name: &'static str,
    types: PhantomData<fn() -> (W, T)>,
}

impl<W, T> AgentNode<W, T> {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }
}

/// A node of `W` that calls the workflow `C`, written `W::node`.
pub struct CallNode<W, C> {
    pub(crate) name: &'static str,
    types: PhantomData<fn() -> (W, C)>,
}

impl<W, C> CallNode<W, C> {
    #[doc(hidden)]
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }
}
