//! A studio's webhook.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::Router;
use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use ring::hmac;
use tokio::{net::TcpListener, task::JoinHandle};

use super::*;

pub struct Receiver {
    pub url: String,
    is_up: Arc<AtomicBool>,
    heard: Arc<Mutex<Vec<Delivery>>>,
    task: JoinHandle<()>,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

impl Receiver {
    pub async fn start(address: &str) -> Self {
        let listener = TcpListener::bind((address, 0)).await.unwrap();
        let url = format!("http://{}/hook?token=hush", listener.local_addr().unwrap());
        let (is_up, heard) = (
            Arc::new(AtomicBool::new(true)),
            Arc::<Mutex<Vec<_>>>::default(),
        );
        let (takes, list) = (is_up.clone(), heard.clone());
        let take = async move |headers: HeaderMap, text: String| {
            if !takes.load(Ordering::SeqCst) {
                return StatusCode::BAD_GATEWAY;
            }
            list.lock().push(Delivery {
                headers,
                body: text.parse().unwrap(),
                text,
            });
            StatusCode::NO_CONTENT
        };
        let task = tokio::spawn(async {
            axum::serve(listener, Router::new().fallback(take))
                .await
                .unwrap()
        });
        Self {
            url,
            is_up,
            heard,
            task,
        }
    }

    pub fn set_up(&self, is_up: bool) {
        self.is_up.store(is_up, Ordering::SeqCst);
    }

    pub fn of_match(&self, id: &str) -> Vec<Delivery> {
        self.heard
            .lock()
            .iter()
            .filter(|delivery| delivery.body["data"]["id"] == id)
            .cloned()
            .collect()
    }

    pub fn of_type(&self, kind: &str) -> Vec<Delivery> {
        self.heard
            .lock()
            .iter()
            .filter(|delivery| delivery.body["type"] == kind)
            .cloned()
            .collect()
    }

    /// Waits for the match's end, which must come after its start, and returns that delivery.
    pub async fn ending_of(&self, id: &str) -> Delivery {
        let has_ended = |all: &Vec<Delivery>| {
            all.iter()
                .any(|delivery| delivery.body["type"] == "match.ended")
        };
        let mut all = eventually(&format!("the end of {id}"), async || {
            when(self.of_match(id), has_ended)
        })
        .await;
        all.dedup_by_key(|delivery| delivery.headers["webhook-id"].clone());
        let types: Vec<_> = all
            .iter()
            .map(|delivery| delivery.body["type"].clone())
            .collect();
        assert_eq!(types, ["match.started", "match.ended"], "{id}");
        all.pop().unwrap()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Delivery {
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let header = |name: &str| self.headers[name].to_str().unwrap();
        let key = hmac::Key::new(
            hmac::HMAC_SHA256,
            &STANDARD
                .decode(secret.trim().strip_prefix("whsec_").unwrap())
                .unwrap(),
        );
        let content = format!(
            "{}.{}.{}",
            header("webhook-id"),
            header("webhook-timestamp"),
            self.text
        );
        let expected = format!(
            "v1,{}",
            STANDARD.encode(hmac::sign(&key, content.as_bytes()))
        );
        header("webhook-signature")
            .split(' ')
            .any(|signature| signature == expected)
    }
}
