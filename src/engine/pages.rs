//! Keeps memory that holds only zeros from taking up any, until it is written to.

use super::sys;

/// Fills memory with zeros, by giving its whole pages back to the system.
///
/// # Safety
/// The bytes must be allocated memory that no file is mapped to, and that nothing else is using.
pub(super) unsafe fn give_back(start: *mut u8, length: usize) {
    // SAFETY: all three parts lie within the bytes. A page that was given back reads as zeros.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let before = start.align_offset(page).min(length);
        let (pages, whole) = (start.add(before), (length - before) / page * page);
        // A huge page would bring back two megabytes for one byte.
        libc::madvise(pages.cast(), whole, libc::MADV_NOHUGEPAGE);
        let is_given_back = libc::madvise(pages.cast(), whole, libc::MADV_DONTNEED) == 0;
        let zeroed = if is_given_back { whole } else { 0 };
        start.write_bytes(0, before);
        pages.add(zeroed).write_bytes(0, length - before - zeroed);
    }
}

/// llama.cpp clears each KV cache that it makes, and build.rs points that call here. So a cache
/// takes memory for the tokens that it has held, and not for all that it could hold.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_backend_buffer_clear(
    buffer: sys::ggml_backend_buffer_t,
    value: u8,
) {
    // SAFETY: the CPU is the only backend and no model is mapped, so a buffer is one allocation.
    // The caller is about to lose its content anyway.
    unsafe {
        let start = sys::ggml_backend_buffer_get_base(buffer).cast::<u8>();
        match sys::ggml_backend_buffer_get_size(buffer) {
            0 => (),
            length if value == 0 => give_back(start, length),
            length => start.write_bytes(value, length),
        }
    }
}

#[test]
fn exactly_the_bytes_that_are_given_back_read_as_zeros() {
    for (start, length) in [(0, 0), (3, 5), (1, 70_000), (4_097, 300_001)] {
        let mut bytes = vec![7_u8; 400_000];
        // SAFETY: the range is within the vector.
        unsafe { give_back(bytes[start..].as_mut_ptr(), length) };
        let expected = |at| if (start..start + length).contains(&at) { 0 } else { 7 };
        assert!(bytes.iter().enumerate().all(|(at, byte)| *byte == expected(at)));
    }
}
