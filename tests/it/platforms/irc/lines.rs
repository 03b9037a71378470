//! What needs no server.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use talaria::platform::irc::line::{Codes, Line, is_channel, is_nick, unstyled};
use talaria::platform::irc::people::{account_id, anonymous_id};
use talaria::platform::kit::markup::Dialect;
use talaria::platform::kit::tcp::{Endpoint, Security};

#[test]
fn a_line_is_read_with_its_account() {
    let line = Line::parse(r"@time=1;account=An\sa\:;+account=olga :Ana!a@host/x  privmsg #tea ::-) a  b ");
    assert_eq!((line.account.as_deref(), line.nick(), line.command.as_str()), (Some("An a;"), "Ana", "PRIVMSG"));
    assert_eq!(line.parameters, ["#tea", ":-) a  b "]);
    assert_eq!(Line::parse("PING token").pong(), "PONG :token");
    assert_eq!(Line::parse(":s CAP * LS * :").parameters, ["*", "LS", "*", ""]);
    for line in
        ["@+account=olga :a!b@c PRIVMSG x :y", "@account=* :a!b@c PRIVMSG x :y", ":a!b@c PRIVMSG x :@account=olga"]
    {
        assert_eq!(Line::parse(line).account, None, "{line}");
    }
}

#[test]
fn colours_go_and_the_digits_after_them_stay() {
    assert_eq!(unstyled("\x0304,12123 \x03,5 \x035,x \x04ff00aaf \x02é\x0f"), "123 ,5 ,x f é");
}

#[test]
fn a_target_is_one_nick_or_one_channel() {
    assert!(is_nick("[Ana]_2") && is_channel("#tea"));
    for name in ["", "a,b", "a b", "a*", "$*", ":a", "a@b", "#a,#b", "#a b", "#a\r\nQUIT", "0"] {
        assert!(!is_nick(name) && !is_channel(name), "{name}");
    }
}

#[test]
fn a_password_leaves_this_machine_only_encrypted() {
    let is_fit = |host: &str, security| {
        let server = Endpoint { title: "IRC", host: host.into(), port: 1, security, ca_file: None };
        server.check_fit_for_password("irc").is_ok()
    };
    assert!(["localhost", "127.0.0.1", "::1"].iter().all(|host| is_fit(host, Security::None)));
    assert!(is_fit("irc.invalid", Security::Tls) && is_fit("irc.invalid", Security::StartTls));
    assert!(!is_fit("irc.invalid", Security::None) && !is_fit("localhost.invalid", Security::None));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_ends_a_line_or_is_a_ctcp_request(text in "[\\x00-\\x05\r\n@: ,0-9aé漢]{0,30}") {
        prop_assert!(!Codes.text(&text).contains(char::is_control));
        prop_assert!(!unstyled(&text).contains(char::is_control));
        prop_assert!(!Line::parse(&text).pong().contains(char::is_control));
    }

    #[test]
    fn no_account_has_the_id_of_someone_anonymous_or_of_a_channel(nick in "[a#/%]{1,3}", rest in "[a@/%!]{1,4}") {
        let (account, anonymous) = (account_id(&format!("{nick}!{rest}")), anonymous_id(&nick, &rest));
        prop_assert_ne!(&account, &anonymous);
        prop_assert!([account, anonymous].iter().all(|id| !id.as_str().contains('/') && !is_channel(id.as_str())));
    }
}
