//! The conformance suite. A case about a feature also checks what the table in the docs says of it.

pub mod faults;
pub mod talk;

use crate::support::platforms::{Feature, Server};

/// Attributes before the server's type, such as `#[ignore]`, go on every test.
macro_rules! conforms {
    (#[$attribute:meta] $server:ty) => {
        conforms!(@ #[$attribute] $server, talk:
            a_private_message_is_answered_and_a_strangers_is_refused
            commands_work
            a_group_is_answered_when_it_mentions_the_bot
            group_talk_is_observed
            a_reply_to_the_bot_is_a_mention
            threads_are_conversations_of_their_own
            the_bots_own_words_start_no_turn
            an_edit_changes_the_context
            a_recalled_message_leaves_the_context
            files_go_both_ways
            a_long_answer_arrives_whole
            what_looks_like_markup_stays_text_and_pings_nobody
            a_slow_answer_is_streamed
            a_slow_turn_shows_typing
            an_approval_is_given_by_button_or_in_words
            init_and_doctor_know_the_platform);
        conforms!(@ #[$attribute] $server, faults:
            a_throttled_answer_arrives_once
            a_send_whose_receipt_is_lost_shows_once
            a_redelivery_starts_no_turn
            a_dropped_connection_is_made_again
            a_silent_connection_is_noticed
            a_reload_keeps_the_connection
            revoked_credentials_are_named
            what_came_during_downtime_is_answered
            a_kill_between_receipt_and_answer_loses_nothing);
    };
    ($server:ty) => {
        conforms!(#[cfg(test)] $server);
    };
    (@ #[$attribute:meta] $server:ty, $module:ident: $($case:ident)*) => {$(
        #[tokio::test]
        #[$attribute]
        async fn $case() {
            crate::platforms::suite::$module::$case::<$server>().await;
        }
    )*};
}

/// Whether the platform has it. The docs must say the same.
fn has<S: Server>(feature: Feature) -> bool {
    let page = include_str!("../../../docs/platforms/README.md");
    let cells =
        |line: &str| line.split('|').map(|cell| cell.replace([' ', '-'], "").to_lowercase()).collect::<Vec<_>>();
    let name = format!("{feature:?}").to_lowercase();
    let mut table = page.lines().skip_while(|line| !cells(line).contains(&name));
    let column = cells(table.next().unwrap()).iter().position(|cell| *cell == name).unwrap();
    let row = table.find(|line| line.contains(&format!("({}.md)", S::NAME))).unwrap();
    let has = !S::LACKS.contains(&feature);
    assert_eq!(cells(row)[column] != "no", has, "the docs on {feature:?}");
    has
}
