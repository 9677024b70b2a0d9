//! The English words by which documents are divided, and questions on them are read.

use crate::language::document_words::DocumentWords;

pub static DOCUMENT_WORDS: DocumentWords = DocumentWords {
    generic_title_words: "appliance book chapter content copy device doc document edition en english \
    final guide handbook information installation instruction introduction machine manual model new \
    note old operating operation owner page product quick reference safety series start system \
    table unit use user version",
    before_a_code: "alarm code error fault part",
    framing: "get happen happens indicate indicates know mean means meaning need needs \
    often say says show showing shows tell whats wrong",
    after_how: "are can could do does is should to would",
    for_steps: "instructions procedure steps",
    question_words: "are can could did do does how is may must should was were what whats when where which who why will",
    sentence_openers: "according additionally afterwards before both each every finally first \
    however just make next no not once only otherwise simply use while yes",
    back_references: "He It Its She That Their These They This",
    fact_question_words: "how what when where which who whom whose why",
    first_person: "i me my our we",
    asides: "attention caution danger hint important note notice tip warning",
    abbreviations: "approx ca cf dr fig gen jr lt max min mr mrs ms mt no prof rev st vol vs",
    one_letter_words: "a d i m s t x",
    framing_after_how: "long",
    how: "how",
    what_i_do: " i do",
    list_introducers: "follow below",
    numbered_things: "alarm code error fault step",
    chapter_words: "Chapter Appendix",
    step: "step",
    way_to: ["way", "to"],
};
