//! The outside protocols. Each turns its messages into requests for the service.

pub mod mqtt;
