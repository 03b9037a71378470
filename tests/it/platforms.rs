//! Every adapter: the conformance suite, and what is particular to it.

#[macro_use]
mod suite;
#[macro_use]
mod team;

mod mattermost;
mod slack;
mod email;
mod irc;
mod telegram;
