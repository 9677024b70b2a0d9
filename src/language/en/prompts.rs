//! What the language model is told, in English.

use crate::language::prompts::{ProbeTask, Prompts};

pub static PROMPTS: Prompts = Prompts {
    check_command: ProbeTask {
        name: "commands",
        instruction: "People speak to a voice assistant. For each thing said, judge whether the \
    speaker wants the assistant to do exactly this action, right now.",
        labels: ["Action:", "Said:", "Wanted now?"],
        ignored_endings: &['.', '!'],
        examples: &[
            ("the radio's too loud", "turn the radio down", true),
            ("i serviced the boiler today", "turn on the boiler", false),
            ("polish the brass lamp", "turn on the brass lamp", false),
            ("could we lose the porch lantern", "turn off the porch lantern", true),
            ("any idea when my parcel comes", "track order, as in: where is my delivery", true),
            ("water the ferns", "water the roses", false),
            ("shut the hatch once it rains", "close the hatch", false),
            ("get the east belt rolling", "start a conveyor: east", true),
            ("let some air in through the skylight", "close the skylight", false),
            ("i could do with a hot bath", "run a bath", true),
        ],
        pairs: &[
            include_str!("pairs/home-1.txt"),
            include_str!("pairs/home-2.txt"),
            include_str!("pairs/home-3.txt"),
            include_str!("pairs/casual.txt"),
            include_str!("pairs/described.txt"),
            include_str!("pairs/by-example.txt"),
            include_str!("pairs/by-example-2.txt"),
        ],
        fitted: &[
            ("smollm2-1.7b", include_str!("probes/smollm2-1.7b.json")),
            ("smollm2-360m", include_str!("probes/smollm2-360m.json")),
            ("smollm2-135m", include_str!("probes/smollm2-135m.json")),
        ],
    },
    question_after_block: [
        "From a product manual:\n",
        "\n\nAn owner's question that this answers:",
    ],
    message_after_label: ["Subject: ", "\nA message on that subject:"],
    any_subject: "anything at all",
    copy_slot: "Copy the value of each field from its text. Write - if the text does not give it.",
    copy_slot_examples: "text: Book a taxi to the Old Mill for two\ndestination (Where to go): Old Mill\n\n\
    text: show me the trains from leeds\nticket class (First or standard): -\n\n\
    text: Sort them, dearest at the top\norder (ascending, descending): descending\n\n\
    text: Paid 12.50 of the 80.00 to Ona Birk\ntotal (The whole amount): 80.00\n\n\
    text: Ring me on Friday about invoice K-72\norder number: -\n\n",
    no_value: "-",
    upstream_command: "Turn what a person said into intents from this catalogue. Give each its \
    slots, and as targets the ids of the devices that are meant. Copy a text slot from their words. \
    If they ask for nothing in the catalogue, or you are unsure, give no intents.",
    upstream_question: "Give the number of the passage that answers the question, and the answer \
    in one or two sentences, from that passage alone. If no passage answers it, give the number 0.",
    write_answer: "Answer the question in one short sentence. Use only facts from the notes, and keep their words.",
    write_answer_examples: &[
        [
            "The lantern runs for nine hours on a full charge.\nNever charge it in the rain.\nIts handle folds flat.",
            "Is it ok to charge it outside on a wet day?",
            "No, never charge it in the rain.",
        ],
        [
            "Spares: Part: Wick; Code: W-4; Price: 3.20; Shelf: B",
            "What does a wick cost?",
            "The price of the wick is 3.20.",
        ],
    ],
    self_test: [
        ("The boat is called Marigold. What is the boat called?", "The boat is called", "marigold"),
        (
            "Ines keeps the glaze in the cellar. Where is the glaze?",
            "Ines keeps the glaze in the",
            "cellar",
        ),
    ],

    question_label: "Question",
    text_label: "text:",
    yes_and_no: ["Yes", "No"],
};
