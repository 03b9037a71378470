//! Reading JSON in which any field may be missing or of another type.

use serde_json::Value;

pub trait Loose {
    /// Empty unless it is a string.
    fn text(&self) -> &str;

    /// None unless it is a string with something in it.
    fn filled(&self) -> Option<&str> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    /// Empty unless it is an array.
    fn items(&self) -> &[Value];
}

impl Loose for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}
