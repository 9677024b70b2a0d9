//! Sentence embeddings from a BERT model.

use super::{Model, Pace, encoder::Encoder};
use anyhow::Result;
use std::{ops::Range, rc::Rc};

/// Text past this many tokens is not embedded. The model was trained on no more.
const MAX_TOKENS: usize = 256;

pub struct Embedder {
    encoder: Encoder,
}

/// Every vector has length 1, so that `dot` gives the cosine.
pub struct Embedding {
    pub sentence: Vec<f32>,
    /// Each word in its context.
    pub words: Vec<Vec<f32>>,
}

impl Embedder {
    pub fn new(model: &Rc<Model>) -> Result<Self> {
        Ok(Self { encoder: Encoder::new(model, MAX_TOKENS)? })
    }

    pub fn id(&self) -> &str {
        self.encoder.model().id()
    }

    pub fn embed(&self, text: &str, pace: &mut Pace) -> Result<Vec<f32>> {
        Ok(self.embed_words(&[text], pace)?.sentence)
    }

    pub fn embed_words(&self, words: &[&str], pace: &mut Pace) -> Result<Embedding> {
        pace.pause()?;
        let (vocab, width) = (self.encoder.model().vocab(), self.encoder.model().width());
        let (mut tokens, mut places) = (vec![self.encoder.start], Vec::new());
        for word in words {
            let from = tokens.len();
            tokens.extend(vocab.tokenize(word, false, false));
            tokens.truncate(MAX_TOKENS - 1);
            places.push(from..tokens.len());
        }
        tokens.push(self.encoder.end);
        let rows = self.encoder.states(&tokens)?;
        let mean = |tokens: Range<usize>| {
            let mut sum = vec![0.0; width];
            for row in rows[tokens.start * width..tokens.end * width].chunks(width) {
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
            }
            let length = dot(&sum, &sum).sqrt().max(f32::EPSILON);
            sum.into_iter().map(|value| value / length).collect()
        };
        Ok(Embedding {
            sentence: mean(0..tokens.len()),
            words: places.into_iter().map(mean).collect(),
        })
    }

    /// Whether this is one of the 20,000 or so whole words in the model's vocabulary.
    pub fn knows(&self, word: &str) -> bool {
        self.encoder.model().vocab().tokenize(word, false, false).len() == 1
    }
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Eight separate sums let the compiler use vector instructions.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
