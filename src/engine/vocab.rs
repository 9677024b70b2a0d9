//! Text to tokens and back. Only a chat template's own text can give a control token.

use super::{Model, sys};
use std::marker::PhantomData;

pub type Token = sys::llama_token;

#[derive(Clone, Copy)]
pub struct Vocab<'a> {
    raw: *const sys::llama_vocab,
    model: PhantomData<&'a Model>,
}

impl Vocab<'_> {
    /// # Safety
    /// `raw` must belong to a model that outlives the result.
    pub(super) unsafe fn new(raw: *const sys::llama_vocab) -> Self {
        Self { raw, model: PhantomData }
    }

    /// Tokens for text from anywhere. A control token's spelling stays ordinary text.
    pub fn text(self, text: &str) -> Vec<Token> {
        // llama.cpp matches tokens that a model's maker added, such as `<think>`, even when told
        // not to parse special ones. Those are spelt out in two parts.
        let spell = |token| {
            if !self.is_markup(token) {
                return vec![token];
            }
            let spelling = self.spelling(token);
            match spelling.char_indices().nth(1) {
                Some((at, _)) => [self.text(&spelling[..at]), self.text(&spelling[at..])].concat(),
                None => Vec::new(),
            }
        };
        self.tokenize(text, false, false).into_iter().flat_map(spell).collect()
    }

    /// The token that is this text and no more. Some tokenizers put a space before a text's first.
    pub fn exactly(self, text: &str) -> Option<Token> {
        let last = self.text(&format!("\n{text}")).pop();
        last.filter(|token| self.bytes(*token) == text.as_bytes())
    }

    pub fn tokenize(self, text: &str, add_ends: bool, parse_markup: bool) -> Vec<Token> {
        let length = i32::try_from(text.len()).expect("requests and passages are far below 2 GB");
        let mut tokens = vec![0; text.len() / 2 + 8];
        loop {
            // SAFETY: both buffers are passed with their lengths.
            let count = unsafe {
                let (out, room) = (tokens.as_mut_ptr(), tokens.len() as i32);
                let text = text.as_ptr().cast();
                sys::llama_tokenize(self.raw, text, length, out, room, add_ends, parse_markup)
            };
            // A negative count is the room needed.
            tokens.resize(count.unsigned_abs() as usize, 0);
            if count >= 0 {
                return tokens;
            }
        }
    }

    /// The bytes that a token stands for, which may be part of a character.
    pub fn bytes(self, token: Token) -> Vec<u8> {
        assert!((0..self.len() as Token).contains(&token));
        let mut bytes = vec![0u8; 32];
        loop {
            // SAFETY: the token is in range, and the buffer is passed with its length.
            let count = unsafe {
                let (out, room) = (bytes.as_mut_ptr().cast(), bytes.len() as i32);
                sys::llama_token_to_piece(self.raw, token, out, room, 0, true)
            };
            bytes.resize(count.unsigned_abs() as usize, 0);
            if count >= 0 {
                return bytes;
            }
        }
    }

    pub fn spelling(self, token: Token) -> String {
        String::from_utf8_lossy(&self.bytes(token)).into_owned()
    }

    /// Whether the token has a meaning of its own to the model, rather than being text.
    pub fn is_markup(self, token: Token) -> bool {
        self.has(token, sys::LLAMA_TOKEN_ATTR_CONTROL)
            || self.ends_turn(token)
            || self.has(token, sys::LLAMA_TOKEN_ATTR_USER_DEFINED)
                && !self.spelling(token).trim().is_empty()
    }

    pub(super) fn has(self, token: Token, attribute: sys::llama_token_attr) -> bool {
        assert!((0..self.len() as Token).contains(&token));
        // SAFETY: the token is in range.
        unsafe { sys::llama_vocab_get_attr(self.raw, token) & attribute != 0 }
    }

    pub fn ends_turn(self, token: Token) -> bool {
        // SAFETY: this looks the number up in a set.
        unsafe { sys::llama_vocab_is_eog(self.raw, token) }
    }

    pub fn len(self) -> usize {
        // SAFETY: the model is loaded.
        unsafe { sys::llama_vocab_n_tokens(self.raw) as usize }
    }

    pub(super) fn bos(self) -> Option<Token> {
        // SAFETY: the model is loaded.
        Some(unsafe { sys::llama_vocab_bos(self.raw) }).filter(|token| *token >= 0)
    }

    pub(super) fn eos(self) -> Option<Token> {
        // SAFETY: the model is loaded.
        Some(unsafe { sys::llama_vocab_eos(self.raw) }).filter(|token| *token >= 0)
    }

    pub(super) fn wants_bos(self) -> bool {
        // SAFETY: the model is loaded.
        unsafe { sys::llama_vocab_get_add_bos(self.raw) }
    }
}
