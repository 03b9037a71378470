//! A map that keeps only its newest entries.

use std::collections::VecDeque;

use parking_lot::Mutex;

const KEPT: usize = 512;

pub struct Recent<T>(Mutex<VecDeque<(String, T)>>);

impl<T: Clone> Recent<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, key: &str) -> Option<T> {
        self.0.lock().iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    /// Says whether the key is new.
    pub fn put(&self, key: &str, value: T) -> bool {
        let is_new = self.take(key).is_none();
        let mut entries = self.0.lock();
        entries.truncate(KEPT - 1);
        entries.push_front((key.to_owned(), value));
        is_new
    }

    pub fn take(&self, key: &str) -> Option<T> {
        let mut entries = self.0.lock();
        let at = entries.iter().position(|(known, _)| known == key)?;
        entries.remove(at).map(|(_, value)| value)
    }
}
