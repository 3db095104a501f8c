//! The questions about types that `workflow!` leaves to rustc, each with its own message.

#[diagnostic::on_unimplemented(
    message = "this step gives `{Self}`, but the workflow's `output` is `{Output}`",
    label = "every step into `end` must give `{Output}`",
    note = "change the step's `output`, or lead it to a `compute` that makes one"
)]
pub trait EndsRunOf<Output> {
    const CHECK: () = ();
}

#[diagnostic::do_not_recommend]
impl<T> EndsRunOf<T> for T {}

#[diagnostic::on_unimplemented(
    message = "this edge has no output to give, but the workflow's `output` is `{Self}`",
    label = "no step has just succeeded here",
    note = "lead it to `fail \"..\"`, or to a `compute` that makes a `{Self}`"
)]
pub trait NoOutput {
    const CHECK: () = ();
}

#[diagnostic::do_not_recommend]
impl NoOutput for () {}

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
