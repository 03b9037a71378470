//! Every adapter: the conformance suite, and what is particular to it.

#[macro_use]
mod suite;
#[macro_use]
mod team;

mod email;
mod irc;
mod mattermost;
mod slack;
mod telegram;
