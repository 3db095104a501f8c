//! The engine, through the library that users call.

mod calls;
mod changes;
mod commands;
mod contract;
mod following;
mod groups;
mod hosting;
mod journal;
mod lifecycle;
mod limits;
mod outcomes;
mod people;
mod presentation;
mod support;
