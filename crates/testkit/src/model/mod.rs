//! A provider on loopback that answers from a script, in OpenAI's Responses API, Anthropic's Messages API and the
//! Gemini API.

mod anthropic;
mod google;
mod openai;
mod relay;
mod request;
mod step;

pub use request::ModelRequest;
pub use step::{ProviderError, Step, StepUsage};

use crate::http::{self, Reply, Server};
use serde_json::Value;
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

/// The HTTP server of a scripted model. It stops when it is dropped.
pub struct ScriptedModel {
    server: Server,
    state: Arc<State>,
    name: Option<String>,
    relay: Option<relay::Relay>,
}

struct State {
    script: Box<dyn Fn(&ModelRequest) -> Step + Send + Sync>,
    requests: Mutex<Vec<ModelRequest>>,
}

impl ScriptedModel {
    /// Answers with these steps in order. A request past the last one is rejected as invalid.
    pub fn in_order(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = Mutex::new(steps.into_iter().collect::<VecDeque<_>>());
        Self::answering(move |_| steps.lock().unwrap().pop_front().unwrap_or(Step::error(ProviderError::Invalid)))
    }

    /// Answers each request with the step that `script` returns. Each request has a thread, so `script` may block.
    pub fn answering(script: impl Fn(&ModelRequest) -> Step + Send + Sync + 'static) -> Self {
        let state = Arc::new(State { script: Box::new(script), requests: Mutex::default() });
        let serving = state.clone();
        Self { server: Server::start(move |http| serving.serve(http)), state, relay: None, name: None }
    }

    /// Puts a relay in front, which can drop a connection. The HTTP server itself cannot.
    pub fn with_relay(mut self) -> Self {
        self.relay = Some(relay::Relay::to(self.server.address));
        self
    }

    /// Gives it a host name, at which only a [`CompanyProxy`](crate::proxy::CompanyProxy) finds it.
    pub fn named(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }

    /// `http://127.0.0.1:PORT`, or with its name.
    pub fn url(&self) -> String {
        let url = self.url_on_loopback();
        self.name.as_ref().map_or(url.clone(), |name| url.replace("127.0.0.1", name))
    }

    fn url_on_loopback(&self) -> String {
        match &self.relay {
            Some(relay) => format!("http://{}", relay.address),
            None => format!("http://{}", self.server.address),
        }
    }

    /// The requests that reached the script. An agent's side requests, which offer no tools, do not.
    pub fn requests(&self) -> Vec<ModelRequest> {
        self.state.requests.lock().unwrap().clone()
    }
}

impl State {
    fn serve(&self, http: &http::Request) -> Option<Reply> {
        match (http.uri().path(), ModelRequest::read(http)) {
            // Clouds and gateways serve these APIs under paths of their own.
            (path, Some(request)) if path.ends_with("/responses") => self.answer(request, openai::reply),
            (path, Some(request)) if path.ends_with("/v1/messages") || path.ends_with(":streamRawPredict") => {
                self.answer(request, anthropic::reply)
            }
            ("/v1internal:loadCodeAssist", _) => Some(google::account()),
            ("/v1internal:streamGenerateContent", Some(request)) => {
                self.answer(google::unwrapped(request), google::wrapped_stream)
            }
            (path, Some(request)) if path.ends_with(":streamGenerateContent") => self.answer(request, google::stream),
            (path, Some(request)) if path.ends_with(":generateContent") => self.answer(request, google::whole),
            _ => Some(Reply::text(404, "")),
        }
    }

    /// `None` leaves the request unanswered.
    fn answer(&self, request: ModelRequest, reply: fn(&ModelRequest, &Step, usize) -> Option<Reply>) -> Option<Reply> {
        if request.tools().is_empty() {
            return reply(&request, &Step::say("Scripted title").usage(StepUsage::ZERO), 0);
        }
        let number = {
            let mut requests = self.requests.lock().unwrap();
            requests.push(request.clone());
            requests.len()
        };
        let step = (self.script)(&request);
        let reply = reply(&request, &step, number)?;
        Some(match step.action {
            step::Action::Error(ProviderError::RetryAfter(seconds)) => reply.header("retry-after", seconds),
            step::Action::Error(ProviderError::Dropped) => Reply::text(relay::DROP, ""),
            _ => reply,
        })
    }
}

impl Reply {
    fn events(events: &[Value]) -> Self {
        let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        Self::text(200, events.iter().map(frame).collect::<String>()).header("content-type", "text/event-stream")
    }
}

/// When a scripted usage limit resets, in seconds since the epoch.
fn reset_time() -> u64 {
    std::time::UNIX_EPOCH.elapsed().expect("a clock past 1970").as_secs() + ProviderError::RESET_SECONDS
}
