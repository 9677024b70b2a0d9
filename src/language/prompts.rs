//! What the language model is told.

/// A yes-or-no question about a person's sentence and a candidate, which a probe answers.
pub struct ProbeTask {
    pub name: &'static str,
    pub instruction: &'static str,
    /// What stands before the candidate and before the sentence, and the question after them.
    pub labels: [&'static str; 3],
    /// Marks at the end of a sentence that say nothing here.
    pub ignored_endings: &'static [char],
    /// A sentence, a candidate, and whether it fits.
    pub examples: &'static [(&'static str, &'static str, bool)],
    /// The files of sentences and candidates that probes are fitted on.
    pub pairs: &'static [&'static str],
    /// The probes that are fitted already, as JSON, by their model's name.
    pub fitted: &'static [(&'static str, &'static str)],
}

pub struct Prompts {
    /// Whether a sentence asks for an action.
    pub check_command: ProbeTask,
    /// What stands before a block of a document, and between that and a question on it.
    pub question_after_block: [&'static str; 2],
    /// What stands before a label, and between that and a text that has it.
    pub message_after_label: [&'static str; 2],
    /// Stands for a label that tells nothing.
    pub any_subject: &'static str,
    /// Has the model copy a slot's value from a text.
    pub copy_slot: &'static str,
    pub copy_slot_examples: &'static str,
    pub no_value: &'static str,
    /// For the upstream model, on a command that was declined.
    pub upstream_command: &'static str,
    /// For the upstream model, on a question that found no answer.
    pub upstream_question: &'static str,
    /// Has the model answer in its own words.
    pub write_answer: &'static str,
    /// Notes, a question and its answer.
    pub write_answer_examples: &'static [[&'static str; 3]],
    /// A text with a question, how the reply starts, and what it must go on with.
    pub self_test: [(&'static str, &'static str, &'static str); 2],

    pub question_label: &'static str,
    pub text_label: &'static str,
    pub yes_and_no: [&'static str; 2],
}
