//! Wakes the requests that are waiting for news of one object.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use fleetyard_api::Key;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Signals(Mutex<BTreeMap<Key, Weak<Notify>>>);

impl Signals {
    /// The result is notified of each signal to `key`, for as long as it is kept.
    pub fn subscribe(&self, key: &Key) -> Arc<Notify> {
        let mut all = self.0.lock();
        all.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let news = Arc::default();
            all.retain(|_, other| other.strong_count() > 0);
            all.insert(key.clone(), Arc::downgrade(&news));
            news
        })
    }

    pub fn signal(&self, key: &Key) {
        if let Some(news) = self.0.lock().get(key).and_then(Weak::upgrade) {
            news.notify_waiters();
        }
    }

    pub fn signal_all(&self) {
        let all = self.0.lock();
        all.values()
            .filter_map(Weak::upgrade)
            .for_each(|news| news.notify_waiters());
    }
}
