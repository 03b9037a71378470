//! AES-256-CBC, in which some platforms wrap their files and their webhooks.

use aes::Aes256;
use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockDecryptMut, KeyIvInit};

/// PKCS #7 pads to 16 bytes, and WeCom to 32.
pub const LONGEST_PADDING: u8 = 32;

/// None if the key, the length or the padding is wrong. That it decrypts says nothing of who wrote it.
pub fn decrypt(key: &[u8], iv: &[u8], mut data: Vec<u8>) -> Option<Vec<u8>> {
    cbc::Decryptor::<Aes256>::new_from_slices(key, iv).ok()?.decrypt_padded_mut::<NoPadding>(&mut data).ok()?;
    let padding = data.last().copied().filter(|padding| (1..=LONGEST_PADDING).contains(padding))?;
    let length = data.len().checked_sub(padding.into())?;
    data.split_off(length).iter().all(|byte| *byte == padding).then_some(data)
}
