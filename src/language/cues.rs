//! The closed classes of words that the parser's rules look for.

/// A plain field is a list of words, separated by spaces. A comma in it is a pause.
pub struct Cues {
    pub determiners: &'static str,
    /// These change nothing of what a sentence asks for, beyond which devices it takes in.
    pub idle_words: &'static str,
    /// One of these opens the words of a note.
    pub text_openers: &'static str,
    pub verb_particles: &'static str,
    pub complaint_words: &'static str,
    pub present_time: &'static str,
    /// An intent whose name starts with one of these only asks.
    pub reporting_verbs: &'static str,
    pub indefinite: &'static str,
    /// These start a new command even without a pause.
    pub command_verbs: &'static str,
    pub to: &'static str,
    pub definite: &'static str,
    pub definite_article: &'static str,
    pub definite_or_all: &'static str,
    pub before_a_place: &'static str,
    pub before_a_building: &'static str,
    pub both: &'static str,
    pub all_or_both: &'static str,
    /// After "all", these show that it counts no devices.
    pub not_counted: &'static str,
    pub open_quantifiers: &'static str,
    pub subjects: &'static str,
    /// Between one of `quantity_leads` and its quantity, these change nothing.
    pub hedges: &'static str,
    pub quantity_leads: &'static str,
    pub speaker: &'static str,
    pub pronouns: &'static str,
    pub vague_objects: &'static str,
    pub there: &'static str,
    pub copulas: &'static str,
    /// The one word that turns "lamp on?" into a full question.
    pub question_verb: &'static str,
    /// After one of these words, "it" or "that" stands for no device.
    pub not_after_a_pronoun: &'static str,
    pub state_words: &'static str,
    pub auxiliaries: &'static str,
    pub perfect_auxiliaries: &'static str,
    pub open_question_words: &'static str,
    pub permission_modals: &'static str,
    pub obtaining_verbs: &'static str,
    pub leaving_verbs: &'static str,
    pub switching_verbs: &'static str,
    pub on_off: &'static str,
    pub value_leads: &'static str,
    pub on: &'static str,
    pub in_: &'static str,
    pub within: &'static str,
    /// As in "one of the lamps".
    pub partitive: &'static str,
    pub and: &'static str,
    pub list_joints: &'static str,
    pub exception_joints: &'static str,
    pub sequence_joints: &'static str,
    pub closers: &'static str,
    pub one: &'static str,
    pub off: &'static str,
    pub bare_negation: &'static str,
    pub timers: &'static str,
    pub floor_suffixes: &'static str,
    pub room_suffixes: &'static str,
    pub delay_leads: &'static str,
    pub delay_tails: &'static str,
    pub from: &'static str,
    pub absolute_value_leads: &'static str,
    pub hour_leads: &'static str,
    pub answer_fillers: &'static str,
    pub choice_fillers: &'static str,
    pub choice_leads: &'static str,
    pub cancellations: &'static str,
    pub last: &'static str,
    /// The name of such a room alone may mean its door.
    pub rooms_with_a_door: &'static str,
    /// Beside a number, these make it a change rather than a value.
    pub comparatives: &'static str,
    /// These make a number a change wherever they stand, unless a word such as "to" leads it.
    pub directions: &'static str,
    pub period_leads: &'static str,
    /// Before a time, these make it the end of a period.
    pub until: &'static str,
    /// After one of these, the words of a reminder need no other opening.
    pub reminder_openers: &'static str,
    /// These may stand between "for" or "in" and a duration.
    pub approximations: &'static str,
    /// These may open a fragment that names other devices.
    pub fragment_leads: &'static str,
    pub lowering_words: &'static str,
    /// Pairs of a word for going up and one for going down.
    pub up_and_down: &'static [[&'static str; 2]],
    /// Pairs of verbs that undo each other.
    pub opposites: &'static [[&'static str; 2]],
    /// These stand for somebody else's name.
    pub possessives: &'static str,
    pub plural_schedule_words: &'static str,
    pub schedule_kinds: &'static str,
    pub note: &'static str,
    pub another: &'static str,
    /// Beside a duration, these add it to the one before.
    pub additions: &'static str,
    pub not: &'static str,
    pub alarm: &'static str,
    pub at: &'static str,
    pub list: &'static str,
    /// These name the shopping list.
    pub shopping: &'static str,
    /// A question that a note answers may have these beside its subject.
    pub recalling_words: &'static str,
    /// These say nothing of which schedule is to be cancelled.
    pub vague_schedule_words: &'static str,
    pub everything: &'static str,
    /// Each opens a sentence that names a routine.
    /// With one of these after it, a request that leaves its list unsaid names it.
    pub list_endings: [&'static str; 4],
    pub routine_verbs: [&'static str; 3],
    pub routine: &'static str,
    pub ordinals: [&'static str; 4],
    /// The spellings of one unit each, what it measures, and its size beside the others of that.
    pub measures: &'static [(&'static str, &'static str, f64)],
    /// The room and the floor that stand for any in the built-in examples.
    pub sample_places: [&'static str; 2],
    pub stand_ins: StandIns,
}

/// What the classifier reads in place of a name or a value.
pub struct StandIns {
    pub device: &'static str,
    pub floor: &'static str,
    pub in_room: &'static str,
    pub room: &'static str,
    pub percent: &'static str,
    pub degrees: &'static str,
    pub kelvin: &'static str,
    pub negative_number: &'static str,
    pub large_number: &'static str,
    pub number: &'static str,
    pub duration: &'static str,
    pub time: &'static str,
    pub cover: &'static str,
    pub vacuum: &'static str,
    pub text: &'static str,
    pub home: &'static str,
    /// Goes before the words of a reminder that has no opening of its own.
    pub reminder_opener: &'static str,
    /// The same before a whole sentence.
    pub statement_opener: &'static str,
    /// The name of the list that is meant when none is named.
    pub list: &'static str,
}

impl Cues {
    /// The place, from 0, that a word such as "second" or "last" gives among so many things.
    pub fn rank(&self, word: &str, count: usize) -> Option<usize> {
        let last = count.checked_sub(1).filter(|_| super::text::listed(self.last, word));
        self.ordinals.iter().position(|it| *it == word).or(last)
    }
}
