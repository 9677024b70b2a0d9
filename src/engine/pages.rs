//! Advice to the system on the pages of ggml's buffers: none for zeros, and huge ones for weights.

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

/// llama.cpp names each buffer's use before it fills it, and build.rs points that call here. Every
/// token reads all the weights, and with small pages it would miss the TLB at each of them.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ggml_backend_buffer_set_usage(
    buffer: sys::ggml_backend_buffer_t,
    usage: sys::ggml_backend_buffer_usage,
) {
    unsafe extern "C" {
        fn __real_ggml_backend_buffer_set_usage(
            _: sys::ggml_backend_buffer_t,
            _: sys::ggml_backend_buffer_usage,
        );
    }
    // SAFETY: the buffer is one allocation, and this advice changes none of its bytes.
    unsafe {
        __real_ggml_backend_buffer_set_usage(buffer, usage);
        let length = sys::ggml_backend_buffer_get_size(buffer);
        if usage == sys::GGML_BACKEND_BUFFER_USAGE_WEIGHTS && length > 0 {
            let start = sys::ggml_backend_buffer_get_base(buffer);
            let before = start.align_offset(libc::sysconf(libc::_SC_PAGESIZE) as usize).min(length);
            libc::madvise(start.add(before), length - before, libc::MADV_HUGEPAGE);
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
