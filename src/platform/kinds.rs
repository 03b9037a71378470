//! Every chat platform.

use super::Kind;

#[rustfmt::skip]
pub const KINDS: &[Kind] = &[
    super::telegram::KIND,
    super::slack::KIND,
    super::mattermost::KIND,
    super::email::KIND,
    super::irc::KIND,
    super::discord::KIND,
    super::qq::KIND,
    super::matrix::KIND,
    super::signal::KIND,
    super::whatsapp::KIND,
    super::wecom::KIND,
    super::yuanbao::KIND,
    super::feishu::KIND,
    super::dingtalk::KIND,
];
