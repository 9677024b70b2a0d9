//! The English words by which documents are divided, and questions on them are read.

use crate::language::document_words::{DocumentWords, Measure};

pub static DOCUMENT_WORDS: DocumentWords = DocumentWords {
    generic_title_words: "appliance book chapter content copy device doc document edition en english \
    final guide handbook information installation instruction introduction machine manual model new \
    note old operating operation owner page product quick reference safety series start system \
    table unit use user version",
    before_a_code: "alarm code error fault part",
    framing: "get happen happens indicate indicates know mean means meaning need needs \
    often say says show showing shows tell whats wrong",
    after_how: "are can could do does is should to would",
    for_a_cause: "why wrong",
    for_steps: "instructions procedure steps",
    question_words: "are can could did do does how is may must should was were what whats when where which who why will",
    sentence_openers: "according additionally afterwards before both each every finally first \
    however just make next no not once only otherwise simply use while yes",
    back_references: "He It Its She That Their These They This",
    fact_question_words: "how what whats when where which who whom whose why",
    synonyms: include_str!("synonyms.txt"),
    products: include_str!("products.txt"),
    measures: &MEASURES,
    determiners: "a an my one our the this",
    product_leads: "for from in of on with",
    any_product: "unit",
    adjective_ending: "i",
    on_the: "on the",
    what_is: "what is",
    follow_up_leads: "about also and",
    pronouns: "it its that their them they",
    fault_headings: "troubl fault problem symptom error faq question caus remedi",
    negations: "avoid cannot forbidden neither never no nor not nothing prohibited without",
    language_code: "eng",
    commonest: "and are from if not should that the this when with you your",
    figure_words: "fig figure illustration page picture",
    fault_columns: "alarm code codes error fault faults issue message problem problems symptom symptoms trouble",
    model_corners: "model models type",
    unnamed_sheet: "Sheet",
    asides: "attention caution cautions danger hazard hint important note notes notice please tip tips warning warnings",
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

const MEASURES: [Measure; 19] = [
    Measure {
        asked_by: "how heavy,weigh,weighs,weight,how many kilos,how many kg",
        labels: "weight mass",
        units: "kg kgs g lb lbs oz gram grams kilograms pounds",
    },
    Measure {
        asked_by: "how wide,width",
        labels: "width wide dimension dimensions size",
        units: "mm cm m inch inches ft",
    },
    Measure {
        asked_by: "how tall,how high,height",
        labels: "height high dimension dimensions size",
        units: "mm cm m inch inches ft",
    },
    Measure {
        asked_by: "how deep,depth",
        labels: "depth deep dimension dimensions size",
        units: "mm cm m inch inches ft",
    },
    Measure {
        asked_by: "dimensions,measurements",
        labels: "dimension dimensions size",
        units: "mm cm m inch inches ft",
    },
    Measure {
        asked_by: "how far,how close,how much space,how much room,how much gap,how much clearance,what gap,what distance,how thick,length,longest,diameter",
        labels: "clearance distance gap space length diameter",
        units: "mm cm m inch inches ft feet metre metres meter meters",
    },
    Measure {
        asked_by: "litres,liters,gallons,capacity,how much water,how much oil,how much fuel",
        labels: "capacity volume",
        units: "l litre litres liter liters ltr ml cc gal gallon gallons qt quart quarts pint pints cu",
    },
    Measure {
        asked_by: "watts,wattage,kilowatts,kw,how much power,how much electricity,how powerful,how much energy",
        labels: "power consumption wattage output",
        units: "w kw watt watts kwh btu hp va kva mj",
    },
    Measure {
        asked_by: "amps,amperage,how much current,what fuse,size fuse",
        labels: "current fuse",
        units: "A ma amp amps ampere amperes",
    },
    Measure {
        asked_by: "voltage,how many volts",
        labels: "voltage supply",
        units: "v volt volts vac vdc",
    },
    Measure {
        asked_by: "how hot,how cold,how warm,what temperature,what temp,how many degrees,coldest,hottest",
        labels: "temperature",
        units: "C F degc degf deg degree degrees oc",
    },
    Measure {
        asked_by: "how loud,how noisy,how quiet,decibels,noise level",
        labels: "noise sound",
        units: "db dba",
    },
    Measure {
        asked_by: "what pressure,how much pressure,maximum pressure,max pressure,psi",
        labels: "pressure",
        units: "bar psi kpa mpa mbar pa",
    },
    Measure { asked_by: "how tight,torque", labels: "torque tighten", units: "nm N lbs lbf kgf" },
    Measure {
        asked_by: "how often,how frequently",
        labels: "interval",
        units: "every daily weekly monthly yearly annually once regularly hour hours day days week weeks month months year years",
    },
    Measure {
        asked_by: "how long,how soon,how many minutes,how many hours,how many seconds,how many years,how many days",
        labels: "",
        units: "s sec secs second seconds min mins minute minutes h hr hrs hour hours day days week weeks month months year years m metre metres ft",
    },
    Measure {
        asked_by: "how big,what size",
        labels: "size dimension dimensions capacity",
        units: "",
    },
    Measure {
        asked_by: "part number,model number,order number,part code,product code",
        labels: "part number no",
        units: "#",
    },
    Measure { asked_by: "cost,price", labels: "price cost", units: "" },
];
