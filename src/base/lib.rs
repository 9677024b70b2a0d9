//! What the daemon and the image's set-up program both need: files, the cache, templates, the
//! board's sensors, and the names and formats on which the two must agree.

pub mod accounts;
pub mod board;
pub mod cache;
pub mod document_format;
pub mod files;
pub mod inbox;
pub mod json;
pub mod model_name;
pub mod password;
pub mod settings_change;
pub mod state_folder;
pub mod stores;
pub mod template;
pub mod toml_comments;
pub mod topic;
pub mod versioned;
