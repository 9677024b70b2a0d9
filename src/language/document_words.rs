//! The words by which documents are divided, and questions on them are read.

/// A plain field is a list of words, separated by spaces.
pub struct DocumentWords {
    /// Words that titles have whatever the product is.
    pub generic_title_words: &'static str,
    /// What follows one of these is a code even if it is only digits, or only capitals.
    pub before_a_code: &'static str,
    /// Words with which people frame a question, and which its answer need not have.
    pub framing: &'static str,
    /// Words that may open a sentence without being in the sources. Any other might be a name.
    pub sentence_openers: &'static str,
    /// A sentence that starts with one of these needs the one before.
    pub back_references: &'static str,
    /// The names for one kind of product, a kind a line.
    pub products: &'static str,
    pub determiners: &'static str,
    /// These tie a product's name to the rest of a question.
    pub product_leads: &'static str,
    /// What a manual calls its product, whatever that is.
    pub any_product: &'static str,
    /// How a product's name is added to a question.
    pub on_the: &'static str,
    /// Makes a question of a bare name.
    pub what_is: &'static str,
    pub the: &'static str,
    /// These stand for a noun that has just been said.
    pub stand_ins: &'static str,
    pub other: &'static str,
    /// A question that starts with one of these, or has such a pronoun, follows on from the last.
    pub follow_up_leads: &'static str,
    pub pronouns: &'static str,
    pub negations: &'static str,
    /// These make advice of a rule.
    pub hedges: &'static str,
    /// These make a rule allow of no exception.
    pub absolutes: &'static str,
    /// As in ISO 639-3.
    pub language_code: &'static str,
    /// Words that any running text in this language has, and no other language.
    pub commonest: &'static str,
    /// With a number, these name a picture and no subject.
    pub figure_words: &'static str,
    /// The first column of a table of faults is named with these alone.
    pub fault_columns: &'static str,
    /// In a table's corner, these say that the other columns are models.
    pub model_corners: &'static str,
    /// What a spreadsheet calls a sheet before its owner does.
    pub unnamed_sheet: &'static str,
    pub asides: &'static str,
    pub abbreviations: &'static str,
    /// These start no code, since they are words or what is left of a contraction.
    pub one_letter_words: &'static str,
    /// A number with one of these is a quantity, where with another letter it would be a code.
    pub unit_letters: &'static str,
    pub framing_after_how: &'static str,
    pub how: &'static str,
    /// A sentence with one of these stems leads up to a list.
    pub list_introducers: &'static str,
    /// A number after one of these is no page number.
    pub numbered_things: &'static str,
    pub chapter_words: &'static str,
    /// What may stand before the number of a step.
    pub step: &'static str,
    /// The words for one time, two times and so on.
    pub times: &'static str,
    /// What stands between the two ends of a range.
    pub range_words: &'static str,
    /// What stands before the one end of an open range.
    pub above: &'static str,
    pub below: &'static str,
    /// A row that starts with one of these sums up others.
    pub totals: &'static str,
    /// A cell with one of these has no value.
    pub blanks: &'static str,
    /// The name of the column that tells the sections of a table apart.
    pub section_column: &'static str,
    /// In a document's path or its status, these mark it as out of date.
    pub obsolete: &'static str,
    /// Properties of a note, and words before a date near its top, that say when it was written. The first counts most.
    pub dating: &'static str,
    /// A statement with one of these tells of a change.
    pub changes: &'static str,
    /// How an empty box and a ticked one are spoken.
    pub boxes: [&'static str; 2],
    /// What a mail program puts before a subject.
    pub reply_marks: &'static str,
    /// What these name is written letter for letter.
    pub secrets: &'static str,
    /// Ends the line on who wrote what a mail quotes.
    pub wrote: &'static str,
    /// The first of a quoted mail's headers, and those that may come next.
    pub mail_headers: [&'static str; 2],
}
