//! The command line of every workflow binary. Use it through the `typed-workflow` crate.
