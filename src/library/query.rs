//! What is looked for: a question's concepts, each with the wordings that a document may have.

use super::phrases::{self, SYNONYMS};
use super::{measures, terms};
use crate::language::{DOCUMENT_WORDS, Measure};
use std::ops::Range;

/// What another word for the same thing counts for.
const SYNONYM: f32 = 0.8;

/// What a unit counts for, in place of the name of its quantity.
const UNIT: f32 = 0.7;

pub struct Concept {
    /// The question's own comes first.
    pub wordings: Vec<Wording>,
    /// Where it stands in the question, if another wording may take its place there.
    pub span: Option<Range<usize>>,
    /// Whether it is written like a name.
    pub is_name: bool,
}

pub struct Wording {
    pub text: &'static str,
    /// A passage must have them all.
    pub terms: Vec<String>,
    pub worth: f32,
}

pub struct Query {
    pub concepts: Vec<Concept>,
    /// The terms that an answer must have exactly.
    pub codes: Vec<String>,
    pub measure: Option<&'static Measure>,
}

impl Query {
    pub fn new(question: &str) -> Self {
        let (mut asked, words) = (terms::of_question(question), phrases::words(question));
        let models: Vec<_> = (0..words.len()).filter(|at| terms::is_model(&words, *at)).collect();
        asked.codes.retain(|code| !models.iter().any(|at| words[*at].folded == *code));
        asked.terms.retain(|term| term != DOCUMENT_WORDS.any_product);

        let mut concepts = Vec::new();
        let mut add = |run: Range<usize>,
                       others: &mut dyn Iterator<Item = &'static str>,
                       is_synonym: bool| {
            let is_in_run =
                |term: &mut String| words[run.clone()].iter().any(|word| word.stem == *term);
            let own = Wording {
                text: "",
                terms: asked.terms.extract_if(.., is_in_run).collect(),
                worth: 1.0,
            };
            let worth = if is_synonym { SYNONYM } else { 1.0 };
            let others = others.map(|text| Wording { text, terms: terms::of_text(text), worth });
            let is_in_question = !own.terms.is_empty();
            let wordings: Vec<_> =
                [own].into_iter().chain(others).filter(|it| !it.terms.is_empty()).collect();
            if is_in_question {
                let span =
                    is_synonym.then(|| words[run.start].span.start..words[run.end - 1].span.end);
                concepts.push(Concept { wordings, span, is_name: false });
            }
        };
        let measure = measures::asked(&words);
        if let Some((measure, run)) = &measure {
            add(run.clone(), &mut measure.labels.split(' '), false);
        }
        for found in SYNONYMS.find(&words) {
            add(found.words, &mut SYNONYMS.phrases(found.group).iter().map(|it| it.text), true);
        }
        // A table may give a quantity under any label, but never without its unit.
        if let Some(((measure, _), concept)) =
            measure.as_ref().zip(concepts.first_mut().filter(|it| it.span.is_none()))
        {
            let units = measure.units.split(' ').filter(|unit| unit.len() > 1).map(terms::of_text);
            concept.wordings.extend(units.filter(|it| !it.is_empty()).map(|terms| Wording {
                text: "",
                terms,
                worth: UNIT,
            }));
        }
        for term in asked.terms {
            let is_name = asked.names.contains(&term);
            let root =
                term.strip_suffix(DOCUMENT_WORDS.adjective_ending).filter(|root| root.len() > 3);
            let root =
                root.map(|root| Wording { text: "", terms: vec![root.into()], worth: SYNONYM });
            let wordings = [Wording { text: "", terms: vec![term], worth: 1.0 }]
                .into_iter()
                .chain(root)
                .collect();
            concepts.push(Concept { wordings, span: None, is_name });
        }
        Self { concepts, codes: asked.codes, measure: measure.map(|it| it.0) }
    }

    pub fn terms(&self) -> Vec<String> {
        let wordings = self.concepts.iter().flat_map(|concept| &concept.wordings);
        wordings.flat_map(|wording| wording.terms.clone()).collect()
    }
}

impl Concept {
    /// How far a text with these terms has it, from 0 to 1.
    pub fn worth_in(&self, terms: &[String]) -> f32 {
        let present =
            self.wordings.iter().filter(|it| it.terms.iter().all(|term| terms.contains(term)));
        present.map(|wording| wording.worth).fold(0.0, f32::max)
    }
}
