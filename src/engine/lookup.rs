//! Keeps in memory only those rows of the table of token embeddings that have been used.
//!
//! MiniCPM5-1B's table is 108 MiB, and a box meets a few thousand of its 130,560 tokens.

use super::{Token, gguf::Header, pages, source::Source, sys};
use anyhow::Result;
use std::cell::RefCell;
use std::ffi::{CStr, c_char};

pub(super) const HEAD: &CStr = c"output.weight";
pub(super) const TABLE: &CStr = c"token_embd.weight";

unsafe extern "C" {
    /// `llama_model::get_tensor`, which the C interface lacks. It gives null for an unknown name.
    #[link_name = "_ZNK11llama_model10get_tensorEPKc"]
    pub(super) fn get_tensor(
        model: *const sys::llama_model,
        name: *const c_char,
    ) -> *const sys::ggml_tensor;
}

pub(super) struct Lookup {
    start: u64,
    /// Where llama.cpp looks for the rows.
    rows: *mut u8,
    row_size: usize,
    present: RefCell<Vec<bool>>,
}

impl Lookup {
    /// Gives the table's memory back to the system, unless the model uses the table as its head.
    ///
    /// # Safety
    /// `model` must have been read, not mapped, as `header` says, and outlive the result. Each token must
    /// go through `fetch` before it is evaluated.
    pub unsafe fn new(model: *const sys::llama_model, header: &Header) -> Option<Self> {
        let start = header.tensor(TABLE)?.1.start;
        // SAFETY: the model is loaded and was not mapped, and nothing has used the table yet.
        unsafe {
            get_tensor(model, HEAD.as_ptr()).as_ref()?;
            let table = get_tensor(model, TABLE.as_ptr()).as_ref()?;
            if !sys::ggml_backend_buffer_is_host(table.buffer) {
                return None;
            }
            let rows = table.data.cast::<u8>();
            pages::give_back(rows, sys::ggml_nbytes(table));
            let present = vec![false; table.ne[1] as usize].into();
            Some(Self { start, rows, row_size: table.nb[1], present })
        }
    }

    /// The size of the whole table.
    pub fn bytes(&self) -> usize {
        self.present.borrow().len() * self.row_size
    }

    /// Reads a token's row, unless it is there.
    pub fn fetch(&self, source: &Source, token: Token) -> Result<()> {
        let (mut present, offset) = (self.present.borrow_mut(), token as usize * self.row_size);
        if !present[token as usize] {
            // SAFETY: the row is in the table, as `present` has shown. No pass is running, since
            // the model's one thread is here.
            let row =
                unsafe { std::slice::from_raw_parts_mut(self.rows.add(offset), self.row_size) };
            source.read(row, self.start + offset as u64)?;
            present[token as usize] = true;
        }
        Ok(())
    }
}
