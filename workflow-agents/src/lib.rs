//! Adapters for real coding agents. Use them through the `typed-workflow` crate.
