//! The list of MCP tools, their schemas, and the reading of their arguments. To add a tool, give its arguments a type
//! that implements [`Tool`], and add that type to `tools!`.

mod any_run;
mod approvals;
mod goals;
mod graphs;
mod several_runs;

use super::tool_call::{ToolCall, ToolError};
use greenrail_input::suggestion;
use greenrail_types::{dollars::parse_money, money::Money, text};
use rmcp::model::{self, CallToolResponse, CallToolResult, JsonObject, ToolAnnotations};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::time::Duration;

/// A tool. The implementing type holds its arguments, and the doc comments on the fields are what the model reads about
/// them.
trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const TITLE: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;
    /// Whether repeating a call has no further effect.
    const IS_IDEMPOTENT: bool = true;
    /// The size limit of the arguments, as JSON.
    const MAX_ARGUMENT_BYTES: usize = 256 << 10;

    type Reply: Serialize + JsonSchema;

    async fn run(self, call: &ToolCall) -> Result<Self::Reply, ToolError>;
}

/// What a tool can change. Clients use this to decide whether to ask the user before a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    ReadOnly,
    /// Adds to a run, and may spend within its cap.
    Additive,
    /// Stops work that was paid for.
    StopsWork,
    /// May do what cannot be taken back, outside this machine.
    Irreversible,
}

macro_rules! tools {
    ($($tool:ty,)*) => {
        pub(super) fn list() -> Vec<model::Tool> {
            vec![$(describe::<$tool>(),)*]
        }

        pub(super) async fn call(name: &str, arguments: JsonObject, call: &ToolCall) -> Result<CallToolResponse, ToolError> {
            let reply = match name {
                $(<$tool>::NAME => json!(parse_arguments::<$tool>(arguments)?.run(call).await?),)*
                _ => {
                    let hint = suggestion(name, [$(<$tool>::NAME,)*]);
                    return Err(ToolError::NoSuchTool(format!("there is no tool {:?}; {hint}", text::head(name, 100))));
                }
            };
            Ok(CallToolResult::structured(reply).into())
        }
    };
}

tools! {
    goals::StartRun,
    goals::StartBacklog,
    goals::WaitBacklog,
    several_runs::ListRuns,
    several_runs::LandRuns,
    several_runs::DeleteRuns,
    any_run::StopTask,
    graphs::Execute,
    graphs::Status,
    graphs::Resume,
    graphs::Followup,
    graphs::Abort,
    any_run::ListRepositories,
    approvals::CreateRun,
    any_run::GetRun,
    any_run::WaitRun,
    any_run::AnswerDecision,
    approvals::ApprovePlan,
    approvals::ApproveDelivery,
    approvals::ApprovePublish,
    approvals::FinishRun,
    approvals::CancelRun,
}

fn describe<T: Tool>() -> model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::ReadOnly)
        .destructive(matches!(T::EFFECT, Effect::StopsWork | Effect::Irreversible))
        .idempotent(T::IS_IDEMPOTENT)
        .open_world(T::EFFECT == Effect::Irreversible);
    model::Tool::new(T::NAME, T::DESCRIPTION, schema::<T>(SchemaSettings::draft2020_12()))
        .with_title(T::TITLE)
        .with_raw_output_schema(schema::<T::Reply>(SchemaSettings::draft2020_12().for_serialize()).into())
        .with_annotations(annotations)
}

fn schema<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    // Remove `format`, because validators warn about Rust's number formats, such as `uint64`.
    let plain = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("format");
    });
    let settings = settings.with(|settings| settings.inline_subschemas = true).with_transform(plain);
    let mut schema = std::mem::take(settings.into_generator().into_root_schema_for::<T>().ensure_object());
    schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
    // Some model providers refuse an object schema that has no `properties`.
    schema.entry("properties").or_insert(json!({}));
    schema
}

fn parse_arguments<T: Tool>(arguments: JsonObject) -> Result<T, ToolError> {
    let name = T::NAME;
    let arguments = Value::Object(arguments);
    if arguments.to_string().len() > T::MAX_ARGUMENT_BYTES {
        let limit = bytesize::ByteSize(T::MAX_ARGUMENT_BYTES as u64);
        return Err(ToolError::Message(format!(
            "the arguments of {name} are over the limit of {limit}; shorten them, or name files that the agents can read"
        )));
    }
    serde_path_to_error::deserialize(arguments).map_err(|cause| {
        let cause = text::head(&cause.to_string(), 1000);
        ToolError::Message(format!(
            "{name} cannot take these arguments: {cause}. Nothing changed; fix them and call again"
        ))
    })
}

fn parse_cap(max_cost_usd: f64) -> Result<Money, ToolError> {
    parse_money(&max_cost_usd.to_string()).map_err(|why| ToolError::Message(format!("max_cost_usd: {why}")))
}

/// How long a tool may wait. Many clients give up on a call after a minute.
fn parse_wait(timeout_seconds: Option<f64>) -> Result<Duration, ToolError> {
    const MAX_SECONDS: f64 = 50.0;
    Duration::try_from_secs_f64(timeout_seconds.unwrap_or(MAX_SECONDS).min(MAX_SECONDS))
        .map_err(|_| ToolError::Message(format!("`timeout_seconds` is negative; give 0 to {MAX_SECONDS}")))
}
