//! The words by which documents are divided, and questions on them are read.

/// A plain field is a list of words, separated by spaces.
pub struct DocumentWords {
    /// Words that titles have whatever the product is.
    pub generic_title_words: &'static str,
    /// What follows one of these is a code even if it is only digits, or only capitals.
    pub before_a_code: &'static str,
    /// Words with which people frame a question, and which its answer need not have.
    pub framing: &'static str,
    pub after_how: &'static str,
    pub for_steps: &'static str,
    pub question_words: &'static str,
    /// Words that may open a sentence without being in the sources. Any other might be a name.
    pub sentence_openers: &'static str,
    /// A sentence that starts with one of these needs the one before.
    pub back_references: &'static str,
    /// The extractive reader knows questions with these words, about running text.
    pub fact_question_words: &'static str,
    /// The extractive reader learnt from quiz questions, and often misses those with these words.
    pub first_person: &'static str,
    pub asides: &'static str,
    pub abbreviations: &'static str,
    /// These start no code, since they are words or what is left of a contraction.
    pub one_letter_words: &'static str,
    pub framing_after_how: &'static str,
    pub how: &'static str,
    /// A question with this in it asks for steps.
    pub what_i_do: &'static str,
    /// A sentence with one of these stems leads up to a list.
    pub list_introducers: &'static str,
    /// A number after one of these is no page number.
    pub numbered_things: &'static str,
    pub chapter_words: &'static str,
    /// What may stand before the number of a step.
    pub step: &'static str,
    /// A question with these two words in a row asks for steps.
    pub way_to: [&'static str; 2],
}
