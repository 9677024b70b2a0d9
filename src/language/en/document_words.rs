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
    sentence_openers: "according additionally afterwards before both each every finally first \
    however just make next no not once only otherwise simply use while yes",
    back_references: "He It Its She That Their These They This",
    products: include_str!("products.txt"),
    determiners: "a an my one our the this",
    product_leads: "for from in of on with",
    any_product: "unit",
    on_the: "on the",
    what_is: "what is",
    follow_up_leads: "about also and",
    pronouns: "it its that their them they",
    negations: "avoid cannot forbidden neither never no nor not nothing prohibited without",
    hedges: "advisable advised best better generally ideally may might preferably probably recommend recommended should suggested try typically usually",
    absolutes: "always never only",
    language_code: "eng",
    commonest: "and are from if not should that the this when with you your",
    figure_words: "fig figure illustration page picture",
    fault_columns: "alarm code codes error fault faults issue message problem problems symptom symptoms trouble",
    model_corners: "model models type",
    unnamed_sheet: "Sheet",
    asides: "attention caution cautions danger hazard hint important note notes notice please tip tips warning warnings",
    abbreviations: "approx ca cf dr fig gen jr lt max min mr mrs ms mt no prof rev st vol vs",
    one_letter_words: "a d i m s t x",
    unit_letters: "a g l m v w",
    framing_after_how: "long",
    how: "how",
    list_introducers: "follow below",
    numbered_things: "alarm code error fault step",
    chapter_words: "Chapter Appendix",
    step: "step",
    times: "once twice thrice",
    range_words: "- – — ~ … to and",
    above: "> ≥ above over",
    below: "< ≤ below under",
};
