//! What the language model is told.

pub struct Prompts {
    /// Has the model judge whether a sentence asks for an action.
    pub check_action: &'static str,
    /// What stands before the sentence and before the action, and the question after them.
    pub check_labels: [&'static str; 3],
    /// A sentence, an action, and whether it is asked for.
    pub check_examples: [(&'static str, &'static str, bool); 10],
    /// Has the model copy the value of a text slot.
    pub copy_slot: &'static str,
    pub copy_slot_examples: &'static str,
    /// For the upstream model, on a command that was declined.
    pub upstream_command: &'static str,
    /// For the upstream model, on a question that found no answer.
    pub upstream_question: &'static str,
    /// Has the model start an answer with words from a passage.
    pub copy_answer: &'static str,
    /// What the model says if no passage answers, with a capital.
    pub no_answer: &'static str,
    /// A text, a question and its answer. No answer has an article, which would fit any passage.
    pub copy_answer_examples: [[&'static str; 3]; 5],
    /// A text, a question that it answers, and one that it does not.
    pub trust_probes: [[&'static str; 3]; 12],
    /// Has the model answer in its own words.
    pub write_answer: &'static str,
    /// Notes, a question and its answer.
    pub write_answer_example: [&'static str; 3],
    /// A text with a question, how the reply starts, and what it must go on with.
    pub self_test: [(&'static str, &'static str, &'static str); 2],

    pub question_label: &'static str,
    pub request_label: &'static str,
    pub yes_and_no: [&'static str; 2],
}
