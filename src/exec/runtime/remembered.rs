//! Looking at the machine again only once that costs a small share of the time.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use crate::base::sync::locked;

/// A finding serves for this many times what it took to make.
const SERVES: u32 = 50;

pub struct Remembered<K, V>(Mutex<BTreeMap<K, (Instant, V)>>);

impl<K, V> Default for Remembered<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Clone> Remembered<K, V> {
    /// What `find` gave for `key`, unless that has served its time.
    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        let mut known = locked(&self.0);
        let start = Instant::now();
        if let Some((_, value)) = known.get(&key).filter(|(until, _)| start < *until) {
            return value.clone();
        }
        let value = find();
        known.insert(key, (Instant::now() + start.elapsed() * SERVES, value.clone()));
        value
    }
}
