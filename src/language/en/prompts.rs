//! What the language model is told, in English.

use crate::language::prompts::Prompts;

const NO_ANSWER: &str = "unknown";

pub static PROMPTS: Prompts = Prompts {
    check_action: "People speak to a voice assistant. For each thing said, judge whether the \
    speaker wants the assistant to do exactly this action, right now.",
    check_labels: ["Said:", "Action:", "Wanted now?"],
    check_examples: [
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
    copy_slot: "Copy the part of each request that is asked for. Write - if the request does not give it.",
    copy_slot_examples: "request: book a taxi to the old mill for now\ndestination: old mill\n\n\
    request: tell carla that the bins go out on friday\nperson: carla\n\n\
    request: show me the trains from leeds\nticket class: -\n\n\
    request: make a note saying the gate sticks when it rains\nnote: the gate sticks when it rains\n\n\
    request: is there a quick recipe with red lentils\ningredient: red lentils\n\n",
    upstream_command: "Turn what a person said into intents from this catalogue. Give each its \
    slots, and as targets the ids of the devices that are meant. Copy a text slot from their words. \
    If they ask for nothing in the catalogue, or you are unsure, give no intents.",
    upstream_question: "Give the number of the passage that answers the question, and the answer \
    in one or two sentences, from that passage alone. If no passage answers it, give the number 0.",
    copy_answer: "Answer the question with a few words copied from the text. If the text \
    does not say, answer: unknown",
    no_answer: "Unknown",
    copy_answer_examples: [
        [
            "The fan has three speeds.\nIts motor is guaranteed for five years.",
            "How long is the guarantee on the motor?",
            "five years",
        ],
        [
            "The ferry leaves the north pier at noon.",
            "When does the bus leave the north pier?",
            NO_ANSWER,
        ],
        [
            "The harbour was built by the river guild in 1804.\nShips carried salt and timber.",
            "Who built the harbour?",
            "river guild",
        ],
        [
            "Empty the tray daily.\nThe lid is made of glass.",
            "How much does the lid weigh?",
            NO_ANSWER,
        ],
        [
            "Store the hose indoors.\nA blinking red lamp shows that the tank is empty.",
            "What does a blinking red lamp mean?",
            "tank is empty",
        ],
    ],
    trust_probes: [
        [
            "The hedge trimmer weighs 3.2 kg without its battery.",
            "How heavy is the hedge trimmer?",
            "How long is the trimmer's blade?",
        ],
        [
            "Oil the hinges with sewing machine oil each spring.",
            "What do I put on the hinges?",
            "What are the hinges made of?",
        ],
        [
            "The mill was sold to a weaver from Ghent in 1761.",
            "Who bought the mill?",
            "Who burnt down the mill?",
        ],
        [
            "Lamp: Amber; Meaning: The cartridge is nearly used up",
            "Why is the lamp amber?",
            "Why is the lamp green?",
        ],
        [
            "Never leave the heater on while you sleep.",
            "Can the heater run overnight?",
            "Where is the heater's fuse?",
        ],
        [
            "The club's boats are stored in the barn behind the chapel.",
            "Where are the boats kept?",
            "When was the chapel built?",
        ],
        [
            "Herons nest in tall trees because foxes cannot reach them there.",
            "Why do herons nest high up?",
            "What do foxes eat in winter?",
        ],
        [
            "Setting: Rye; Time: 190 min; Loaf: 750 g",
            "How long does rye bread take?",
            "How much yeast does rye bread need?",
        ],
        [
            "The treaty gave the island to Denmark for twenty years.",
            "Which country received the island?",
            "Which country attacked the island?",
        ],
        [
            "Press the grey button twice to mute the chime.",
            "How do I silence the chime?",
            "How loud is the chime?",
        ],
        [
            "Rent is due on the third working day of each month.",
            "When must the rent be paid?",
            "How much is the rent?",
        ],
        [
            "Tin was mined in the valley until the seams ran out.",
            "What was mined in the valley?",
            "Who owned the mines in the valley?",
        ],
    ],
    write_answer: "Answer the question in one to three short sentences. Use only facts from the notes.",
    write_answer_example: [
        "The lantern runs for nine hours on a full charge.\nCharging takes two hours.\nIts handle folds flat.",
        "Will the lantern last a night, and how soon is it ready again?",
        "The lantern runs for nine hours on a full charge, and charging takes two hours.",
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
    request_label: "request",
    yes_and_no: ["Yes", "No"],
};
