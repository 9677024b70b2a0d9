//! Files that are missing, and may only be away: on a disk that is not mounted, or in a folder that
//! can't be read. Their vectors took hours, so they are kept for a while.

use super::index::Doc;
use super::scan::ScannedFile;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

/// How long, while piwit runs, the vectors of a missing file are kept.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub struct Absences {
    /// When each document was first found to have no readable file.
    since: HashMap<i64, Instant>,
    /// Those whose whole folder is empty or can't be read. They stay in the index, uncited.
    explained: BTreeSet<i64>,
    /// The names of files that were removed on request, of which nothing is to be kept.
    removed: HashSet<String>,
    /// Why files are missing, for health.
    pub problem: Option<String>,
}

impl Absences {
    /// `spare` are the documents of which an earlier run has left only the vectors.
    pub fn new(spare: Vec<i64>) -> Self {
        Self {
            since: spare.into_iter().map(|doc| (doc, Instant::now())).collect(),
            ..Self::default()
        }
    }

    pub fn note_removal(&mut self, name: &str) {
        self.removed.insert(name.into());
    }

    /// `stale` are the documents that don't match their files, of those that a scan has found.
    pub fn review<'a>(
        &mut self,
        folder: &Path,
        files: &[ScannedFile],
        stale: impl Iterator<Item = &'a Doc>,
    ) {
        let unreadable: HashMap<_, _> = files
            .iter()
            .filter_map(|it| Some((Path::new(&it.name), it.bytes.as_ref().err()?)))
            .collect();
        let readable = files.iter().filter(|file| file.bytes.is_ok());
        // The readable files, and each folder that holds one.
        let filled: HashSet<_> = readable.flat_map(|it| Path::new(&it.name).ancestors()).collect();
        let cause_at = |part: &Path| {
            let path = folder.join(part);
            match unreadable.get(part) {
                Some(why) => Some(format!("{} {why}", path.display())),
                None => (!filled.contains(part) && path.is_dir())
                    .then(|| format!("{} is empty; is its disk mounted?", path.display())),
            }
        };
        let (mut cause, mut since) = (None, HashMap::new());
        self.explained.clear();
        for doc in stale.filter(|doc| !filled.contains(Path::new(&doc.name))) {
            if self.removed.contains(&doc.name) || doc.problem.is_some() {
                continue;
            }
            let first = self.since.get(&doc.id).copied().unwrap_or_else(Instant::now);
            since.insert(doc.id, first);
            let why = Path::new(&doc.name).ancestors().skip(1).find_map(cause_at);
            if why.is_some() && first.elapsed() < KEPT_FOR {
                self.explained.insert(doc.id);
                cause = cause.or(why);
            }
        }
        self.removed.retain(|name| !filled.contains(Path::new(name)));
        self.since.retain(|_, first| first.elapsed() < KEPT_FOR);
        self.since.extend(since);
        self.problem = cause.map(|cause| {
            let (count, hours) = (self.explained.len(), KEPT_FOR.as_secs() / 3600);
            format!("{cause} Missing documents: {count}. Their index is kept for {hours} hours.")
        });
    }

    /// Notes that a document is back, or that its file is there and can't be read just now.
    pub fn set_missing(&mut self, doc: i64, is_missing: bool) {
        if is_missing {
            self.since.entry(doc).or_insert_with(Instant::now);
        } else {
            self.since.remove(&doc);
        }
    }

    pub fn keeps_text(&self, doc: i64) -> bool {
        self.explained.contains(&doc)
    }

    pub fn keeps_vectors(&self, doc: i64) -> bool {
        self.since.get(&doc).is_some_and(|first| first.elapsed() < KEPT_FOR)
    }
}
