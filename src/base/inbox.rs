//! The folder, within the state folder, where work waits for the image's `piwit-box`.
//! `piwit-upkeep.path` watches these names.

pub const FOLDER: &str = crate::stores::Store::Inbox.entry();
pub const RESTORE: &str = "restore.zip";
/// Holds the name of the model that is to serve.
pub const MODEL: &str = "model.txt";
/// Holds a `SettingsChange`.
pub const SETTINGS: &str = "settings.json";
pub const UPDATE: &str = "update.raucb";
/// The update once it has been started on. It is not started again.
pub const INSTALLING: &str = "installing.raucb";
pub const ALL: [&str; 5] = [RESTORE, MODEL, SETTINGS, UPDATE, INSTALLING];
