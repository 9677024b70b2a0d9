//! What a larger model elsewhere is asked, when ours has declined a request.

use serde_json::Value;

pub struct Brief {
    /// The system message.
    pub instruction: String,
    /// The user's message. What a person said stands in it as a JSON string.
    pub case: Value,
    /// The JSON Schema of the reply.
    pub schema: Value,
}
