conforms!(crate::support::Telegram);
