//! The way from one region to another.

use std::{collections::BTreeSet, future::pending, time::Duration};

use async_trait::async_trait;
use fleetyard_regions::{Link, Message, Reply};
use tokio::time::sleep;

use super::Globe;
use crate::store::until;

#[derive(Clone, Default)]
pub struct Weather {
    /// Each way takes this long.
    pub distance: Duration,
    /// What is sent from the first to the second arrives only once that has been mended.
    pub cuts: BTreeSet<(usize, usize)>,
    /// The chance that a message is held up for seconds, on each way.
    pub late: f64,
    /// The chance that a connection breaks, before a message or after it.
    pub lost: f64,
    pub loses_answers_to_calls: bool,
    /// A fault that Fleetyard cannot survive: a withdrawal is confirmed, and not carried out.
    pub swallows_withdrawals: bool,
    pub calls: usize,
}

#[derive(Clone)]
pub struct Wire {
    pub globe: Globe,
    pub from: usize,
    pub to: usize,
}

impl Wire {
    async fn cross(&self, way: (usize, usize)) -> Result<(), String> {
        let (stage, weather) = (
            &self.globe.0.sites[self.from].stage,
            self.globe.0.weather.lock().clone(),
        );
        sleep(weather.distance).await;
        if stage.happens(weather.late) {
            sleep(Duration::from_secs(stage.rng().u64(1..8))).await;
        }
        while self.globe.0.weather.lock().cuts.contains(&way) {
            sleep(Duration::from_millis(500)).await;
        }
        (!stage.happens(weather.lost))
            .then_some(())
            .ok_or("the connection broke".into())
    }

    async fn deliver(self, message: Message) -> Result<Reply, String> {
        self.cross((self.from, self.to)).await?;
        let weather = self.globe.0.weather.lock().clone();
        if weather.swallows_withdrawals && matches!(message, Message::Withdraw { .. }) {
            return Ok(Ok("null".into()));
        }
        let leader = self
            .globe
            .leader(self.to)
            .ok_or("the connection was refused")?;
        let Some(reply) = until(&leader.replica.link.life, leader.receive(&message)).await else {
            return pending().await;
        };
        self.cross((self.to, self.from)).await?;
        match message {
            Message::Call(_) if weather.loses_answers_to_calls => {
                Err("the connection broke".into())
            }
            _ => Ok(reply),
        }
    }
}

#[async_trait]
impl Link for Wire {
    /// A message goes on its way even if its sender has stopped waiting.
    async fn send(&self, message: &Message, _: bool) -> Result<Reply, String> {
        self.globe
            .weather(|weather| weather.calls += usize::from(matches!(message, Message::Call(_))));
        tokio::spawn(self.clone().deliver(message.clone()))
            .await
            .unwrap()
    }
}
