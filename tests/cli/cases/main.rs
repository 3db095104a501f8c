//! The command line, tested through real processes, pipes and terminals.

mod agents;
mod answers;
mod examples;
mod input;
mod listing;
mod results;
mod resuming;
mod roles;
mod sandbox;
mod stopping;
mod terminal;
