//! Parses, checks and expands `workflow!`. Use it through the `typed-workflow` crate.
