//! Every chat platform.

use super::Kind;

#[rustfmt::skip]
pub const KINDS: &[Kind] = &[
    super::telegram::KIND,
    super::discord::KIND,
    super::slack::KIND,
    super::matrix::KIND,
    super::whatsapp::KIND,
    super::signal::KIND,
    super::email::KIND,
    super::mattermost::KIND,
    super::irc::KIND,
    super::yuanbao::KIND,
    super::feishu::KIND,
    super::wecom::KIND,
    super::dingtalk::KIND,
    super::qq::KIND,
];
