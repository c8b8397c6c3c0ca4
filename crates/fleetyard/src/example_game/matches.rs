//! The example game's side of its match: a few plain HTTP calls, whatever its SDK.

use anyhow::{Result, bail};
use http::{Method, Request};
use http_body_util::BodyExt;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Referee {
    url: String,
}

impl Referee {
    pub fn at(sdk_url: &str) -> Self {
        Self {
            url: format!("{sdk_url}/v1/match"),
        }
    }

    /// Returns the reply to a command on the match, and `None` for any other.
    pub async fn command(&self, line: &str) -> Result<Option<String>> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match word {
            "MATCH" => return self.call(Method::GET, "", String::new()).await.map(Some),
            "JOIN" => {
                let admitted: Value = self
                    .call(Method::POST, "/admit", json!({"ticket": rest}).to_string())
                    .await?
                    .parse()?;
                return Ok(Some(format!(
                    "WELCOME {}",
                    admitted["player"].as_str().unwrap_or_default()
                )));
            }
            "LEAVE" => drop(
                self.call(Method::POST, "/leave", json!({"player": rest}).to_string())
                    .await?,
            ),
            "LOADED" => self.loaded().await?,
            "RESULT" => self.report(rest).await?,
            "WIN" => self.report(&json!({"winner": rest}).to_string()).await?,
            _ => {}
        }
        Ok(None)
    }

    pub async fn loaded(&self) -> Result<()> {
        self.call(Method::POST, "/loaded", String::new())
            .await
            .map(drop)
    }

    pub async fn report(&self, result: &str) -> Result<()> {
        self.call(Method::PUT, "/result", result.into())
            .await
            .map(drop)
    }

    async fn call(&self, method: Method, path: &str, body: String) -> Result<String> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .body(body)?;
        let (head, body) = Client::builder(TokioExecutor::new())
            .build_http()
            .request(request)
            .await?
            .into_parts();
        let text = String::from_utf8(body.collect().await?.to_bytes().into())?;
        if !head.status.is_success() {
            let problem: Value = text.parse().unwrap_or_default();
            bail!(
                "{} {}",
                head.status.as_u16(),
                problem["detail"].as_str().unwrap_or(&text)
            );
        }
        Ok(text)
    }
}
