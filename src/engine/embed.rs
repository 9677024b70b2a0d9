//! Sentence embeddings from a BERT model.

use super::{Model, Pace, Token, encoder::Encoder};
use anyhow::Result;
use std::{ops::Range, rc::Rc};

/// Text past this many tokens is not embedded. The model was trained on no more. It is also the
/// size of a pass, which by estimate takes a Pi 4 a fifth of a second.
const MAX_TOKENS: usize = 256;

const MAX_QUERY_TOKENS: usize = 64;
/// In a text that takes several passes, each reads so many tokens on either side of its own.
const OVERLAP: usize = 24;

pub struct Embedder {
    encoder: Encoder,
}

/// Every vector has length 1, so that `dot` gives the cosine.
#[derive(Default)]
pub struct Embedding {
    pub sentence: Vec<f32>,
    /// Each word in its context.
    pub words: Vec<Vec<f32>>,
}

struct Tokenized {
    tokens: Vec<Token>,
    /// Where each word is among them.
    places: Vec<Range<usize>>,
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
        Ok(self.embed_each(&[words], pace)?.remove(0))
    }

    /// The vector of each text. Many texts take much less time together than one by one.
    pub fn embed_all(&self, texts: &[impl AsRef<str>], pace: &mut Pace) -> Result<Vec<Vec<f32>>> {
        let texts = Vec::from_iter(texts.iter().map(|text| [text.as_ref()]));
        Ok(self.embed_each(&texts, pace)?.into_iter().map(|it| it.sentence).collect())
    }

    /// The same for sentences that are given word by word.
    pub fn embed_each<'a>(
        &self,
        sentences: &[impl AsRef<[&'a str]>],
        pace: &mut Pace,
    ) -> Result<Vec<Embedding>> {
        let texts = Vec::from_iter(sentences.iter().map(|words| self.tokenize(words.as_ref())));
        let (tokens, width) =
            (Vec::from_iter(texts.iter().map(|it| &it.tokens[..])), self.encoder.model().width());
        self.encoder.map(&tokens, pace, |number, rows| {
            let of_word = |at: &Range<usize>| mean(&rows[at.start * width..at.end * width], width);
            let words = texts[number].places.iter().map(of_word).collect();
            Embedding { sentence: mean(rows, width), words }
        })
    }

    /// Each word of a text of any length, as it is read after a query.
    pub fn embed_after(
        &self,
        query: &str,
        words: &[String],
        pace: &mut Pace,
    ) -> Result<Vec<Vec<f32>>> {
        let (model, Encoder { start, end, .. }) = (self.encoder.model(), &self.encoder);
        let tokenize = |text: &str| model.vocab().tokenize(text, false, false);
        let query = tokenize(query);
        let lead = [&[*start], &query[..query.len().min(MAX_QUERY_TOKENS)], &[*end, *end]].concat();
        let pieces = Vec::from_iter(words.iter().map(|word| tokenize(word)));
        let (tokens, width, room) = (pieces.concat(), model.width(), MAX_TOKENS - lead.len() - 1);
        let mut states = Vec::new();
        while states.len() < tokens.len() * width {
            pace.pause()?;
            let done = states.len() / width;
            let from = done.saturating_sub(OVERLAP);
            let to = tokens.len().min(from + room);
            let own_end = if to < tokens.len() { to - OVERLAP } else { to };
            let rows = self.encoder.states(&[&[&lead, &tokens[from..to], &[*end]].concat()])?;
            states.extend(
                &rows[(lead.len() + done - from) * width..(lead.len() + own_end - from) * width],
            );
        }
        let mut rest = &states[..];
        Ok(pieces
            .iter()
            .map(|own| mean(rest.split_off(..own.len() * width).unwrap_or_default(), width))
            .collect())
    }

    /// How many tokens a text is embedded as.
    pub fn count_tokens(&self, text: &str) -> usize {
        self.tokenize(&[text]).tokens.len()
    }

    fn tokenize(&self, words: &[&str]) -> Tokenized {
        let (mut tokens, mut places) = (vec![self.encoder.start], Vec::new());
        for word in words {
            let from = tokens.len();
            tokens.extend(self.encoder.model().vocab().tokenize(word, false, false));
            tokens.truncate(MAX_TOKENS - 1);
            places.push(from..tokens.len());
        }
        tokens.push(self.encoder.end);
        Tokenized { tokens, places }
    }

    /// Whether this is one of the 20,000 or so whole words in the model's vocabulary.
    pub fn knows(&self, word: &str) -> bool {
        self.encoder.model().vocab().tokenize(word, false, false).len() == 1
    }
}

/// The direction of the rows' mean.
fn mean(rows: &[f32], width: usize) -> Vec<f32> {
    let mut sum = vec![0.0; width];
    for row in rows.chunks(width) {
        sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
    let length = dot(&sum, &sum).sqrt().max(f32::EPSILON);
    sum.into_iter().map(|value| value / length).collect()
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
