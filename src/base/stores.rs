//! The one list of what piwit keeps in its state folder. Saving, backups, restores, health and the
//! table in `docs/configuration.md` all go by it.

use std::path::Path;

/// The ending of a file that could not be read, and was moved out of the way.
pub const SET_ASIDE: &str = "unread";

/// In the store `Fitted`: how the model in use has done in its exam, as a line for `status.txt`.
pub const EXAM: &str = "exam.txt";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Timers,
    Notebook,
    Taught,
    Guesses,
    Corrections,
    Bindings,
    Clock,
    Names,
    Accounts,
    LogIns,
    Zigbee,
    Announcements,
    Serving,
    Index,
    Models,
    Fitted,
    Cache,
    Replaced,
    RestoreMarker,
    Inbox,
    Bench,
    SelfTest,
}

/// Where a store is, within the state folder.
#[derive(Clone, Copy)]
pub enum Place {
    File(&'static str),
    /// A folder with a `NODE.json` for each node, since several may share one state folder.
    PerNode(&'static str),
    /// A folder whose files its user names.
    Folder(&'static str),
}

pub struct About {
    /// Its key among health's problems. With `.json`, it is its name in a backup.
    pub name: &'static str,
    pub place: Place,
    /// Of its format, if that is piwit's own.
    pub version: Option<u32>,
    /// The permissions of its files.
    pub mode: u32,
    pub is_backed_up: bool,
    /// In the plural, for messages.
    pub holds: &'static str,
}

/// For what tells of a household's life.
const PRIVATE: u32 = 0o600;
const READABLE: u32 = 0o644;

impl Store {
    pub const ALL: [Self; 22] = [
        Self::Timers,
        Self::Notebook,
        Self::Taught,
        Self::Guesses,
        Self::Corrections,
        Self::Bindings,
        Self::Clock,
        Self::Names,
        Self::Accounts,
        Self::LogIns,
        Self::Zigbee,
        Self::Announcements,
        Self::Serving,
        Self::Index,
        Self::Models,
        Self::Fitted,
        Self::Cache,
        Self::Replaced,
        Self::RestoreMarker,
        Self::Inbox,
        Self::Bench,
        Self::SelfTest,
    ];

    #[rustfmt::skip]
    pub const fn about(self) -> About {
        use Place::*;
        let (name, place, version, mode, is_backed_up, holds) = match self {
            Self::Timers => ("timers", PerNode("actions"), Some(2), PRIVATE, true, "timers, schedules, reminders, periods and notices"),
            Self::Notebook => ("notebook", File("notebook.json"), Some(1), PRIVATE, true, "lists and notes"),
            Self::Taught => ("taught", File("taught.json"), Some(1), PRIVATE, true, "taught sentences"),
            Self::Guesses => ("guesses", File("guesses.json"), Some(1), PRIVATE, true, "remembered guesses"),
            Self::Corrections => ("corrections", File("corrections.json"), Some(1), PRIVATE, true, "corrections of answers, and marks on documents that are left out"),
            Self::Bindings => ("bindings", PerNode("bindings"), Some(1), PRIVATE, true, "devices that routines, lessons and guesses were made for"),
            Self::Clock => ("clock_settings", File("clock.json"), Some(1), PRIVATE, true, "time that piwit has found, and a time zone from a browser"),
            Self::Names => ("names", PerNode("names"), Some(1), PRIVATE, true, "devices' former names"),
            Self::Accounts => ("accounts", File("accounts.json"), Some(1), PRIVATE, true, "accounts of the SD image's broker, with the hashes of their passwords"),
            Self::LogIns => ("log_ins", File("log-ins.json"), Some(1), PRIVATE, false, "hashes of the page's log-ins"),
            Self::Announcements => ("announcements", PerNode("announcements"), Some(1), PRIVATE, false, "announcements of devices on the broker"),
            Self::Zigbee => ("zigbee_list", PerNode("zigbee"), Some(1), PRIVATE, false, "devices that Zigbee2MQTT last listed"),
            Self::Serving => ("serving", Folder("serving"), Some(1), READABLE, false, "models that last served, to fall back on"),
            Self::Index => ("index", Folder("index"), Some(5), PRIVATE, false, "indexes of the documents, which are rebuilt if they are lost"),
            Self::Models => ("models", Folder("models"), None, READABLE, false, "models, as GGUF files with their checksums"),
            Self::Fitted => ("fitted", Folder("fitted"), Some(1), READABLE, false, "probes and exam results of the models"),
            Self::Cache => ("cache", Folder("cache"), Some(2), READABLE, false, "evaluated prompts, the small models' trained weights and what was learnt from examples, up to 512 MiB"),
            Self::Replaced => ("replaced", Folder("replaced"), None, READABLE, false, "files that each restore replaced, until you delete them"),
            Self::RestoreMarker => ("restored", File("restored"), None, READABLE, false, "date and time of the last restore"),
            Self::Inbox => ("inbox", Folder("inbox"), None, READABLE, false, "uploads, until they have been dealt with"),
            Self::Bench => ("bench", Folder("bench"), None, READABLE, false, "samples of `piwit bench`"),
            Self::SelfTest => ("self_test", Folder("self-test"), None, READABLE, false, "samples of the self-test and the exam"),
        };
        About { name, place, version, mode, is_backed_up, holds }
    }

    /// Its file or its folder.
    pub const fn entry(self) -> &'static str {
        let (Place::File(name) | Place::PerNode(name) | Place::Folder(name)) = self.about().place;
        name
    }

    /// For a store whose format is piwit's own.
    pub const fn version(self) -> u32 {
        self.about().version.expect("it has a version")
    }

    /// Those that are one JSON file for a node, and are saved through a `StateFolder`.
    pub fn documents() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|store| {
            store.about().version.is_some() && !matches!(store.about().place, Place::Folder(_))
        })
    }

    pub fn backed_up() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|store| store.about().is_backed_up)
    }

    pub fn is_per_node(self) -> bool {
        matches!(self.about().place, Place::PerNode(_))
    }

    pub fn name_in_backup(self) -> String {
        format!("{}.json", self.about().name)
    }

    /// The store that a path within the state folder belongs to.
    pub fn of(path: &Path) -> Option<Self> {
        let is_set_aside = path.extension().is_some_and(|ending| ending == SET_ASIDE);
        Self::ALL.into_iter().find(|store| match store.about().place {
            Place::File(name) if is_set_aside => {
                path.file_prefix() == Path::new(name).file_prefix()
            }
            Place::File(name) => path == Path::new(name),
            Place::PerNode(name) | Place::Folder(name) => path.starts_with(name),
        })
    }

    /// The list as a table in Markdown.
    pub fn table() -> String {
        let row = |store: Self| {
            let About { place, version, mode, is_backed_up, holds, .. } = store.about();
            let place = match place {
                Place::File(name) => name.into(),
                Place::PerNode(name) => format!("{name}/NODE.json"),
                Place::Folder(name) => format!("{name}/"),
            };
            let version = version.map_or(" ".into(), |version| format!(" {version} "));
            let backup = if is_backed_up { "Yes" } else { "No" };
            format!("| `{place}` | The {holds} |{version}| {mode:04o} | {backup} |\n")
        };
        let head = "| Where | Holds | Format version | Mode | In a backup |\n| --- | --- | --- | --- | --- |\n";
        head.to_owned() + &Self::ALL.map(row).concat()
    }
}
