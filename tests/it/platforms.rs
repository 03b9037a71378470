//! Every adapter: the conformance suite, and what is particular to it.

#[macro_use]
mod suite;
#[macro_use]
mod team;

mod bots;
mod dingtalk;
mod discord;
mod email;
mod feishu;
mod irc;
mod matrix;
mod mattermost;
mod qq;
mod signal;
mod slack;
mod telegram;
mod wecom;
mod whatsapp;
mod yuanbao;
