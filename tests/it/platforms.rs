//! Every adapter: the conformance suite, and what is particular to it.

#[macro_use]
mod suite;

mod telegram;
