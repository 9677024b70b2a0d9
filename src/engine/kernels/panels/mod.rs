//! Quantised weights times any number of tokens.
//!
//! Each lane of a vector stands for one row of weights, so nothing is ever summed across lanes. A
//! matrix is put into that order once, where it lies (`layout`), and serves for reading and writing
//! alike. `formats` takes its bit fields apart, `tiles` multiplies, and each CPU brings its `Lanes`.

/// Declares functions of about one instruction each, which are inlined for certain.
macro_rules! steps {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($argument: $kind),*) -> $result {
            // SAFETY: steps run only within a `Kernel`, which is given out only where the CPU has
            // their features. A step touches no more than the slice that it has checked.
            #[allow(unused_unsafe)]
            unsafe { $body }
        }
    )*};
}

/// Runs `$step` for each of these numbers, unrolled for certain.
macro_rules! unrolled {
    (for $name:ident in [$($number:literal)*] $step:block) => {$({
        #[allow(non_upper_case_globals)]
        const $name: usize = $number;
        $step
    })*};
}

#[cfg(target_arch = "x86_64")]
mod avx2;
mod formats;
mod input;
mod lanes;
mod layout;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "aarch64")]
mod smlal;
mod strips;
mod tiles;
#[cfg(target_arch = "x86_64")]
mod vnni;

pub use input::{Input, STRIP_WIDTH};
pub use layout::Layout;

use formats::Format;
use lanes::Lanes;

/// ggml's formats that have a kernel here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quant {
    Q4K,
    Q6K,
    Q4_0,
    Q8_0,
}

/// A panel's part in a product.
pub struct Task<'a> {
    pub panel: &'a [u8],
    /// The panel that this thread takes next, which is fetched meanwhile.
    pub next: *const u8,
    /// The first strip of every token, then the second of every token, and so on.
    pub inputs: &'a [Input],
    /// Gets the first token's product with each row, then the second's, and so on.
    pub sums: &'a mut [f32],
}

/// One format on one CPU.
pub struct Kernel {
    pub layout: Layout,
    /// Rounds up to a strip of a token's values to eight bits.
    pub round: fn(&[f32], &mut Input),
    pub multiply: fn(Task),
    /// Rough products, from the top bits of the weights alone.
    pub estimate: Option<fn(Task)>,
    /// Whether it beats the other kernels at a batch too, and not only at a head.
    pub suits_batches: bool,
}

impl Kernel {
    /// Those that this CPU can run, fastest first.
    pub fn all(quant: Quant) -> impl Iterator<Item = &'static Self> {
        #[cfg(target_arch = "x86_64")]
        let all = [Self::on::<vnni::Vnni>(quant), Self::on::<avx2::Avx2>(quant)];
        #[cfg(target_arch = "aarch64")]
        let all = [Self::on::<neon::Neon<true>>(quant), Self::without_sdot(quant)];
        all.into_iter().flatten()
    }

    fn on<L: Lanes>(quant: Quant) -> Option<&'static Self> {
        let kernel = match quant {
            Quant::Q4K => const { &Self::of::<L, formats::Q4K>() },
            Quant::Q6K => const { &Self::of_q6_k::<L>() },
            Quant::Q4_0 => const { &Self::of::<L, formats::Q4_0>() },
            Quant::Q8_0 => const { &Self::of::<L, formats::Q8_0>() },
        };
        L::is_available().then_some(kernel)
    }

    /// On a Cortex-A72, `products` is faster wherever small weights allow long sums in 16 bits.
    #[cfg(target_arch = "aarch64")]
    fn without_sdot(quant: Quant) -> Option<&'static Self> {
        type Plain = neon::Neon<false>;
        match quant {
            Quant::Q4K | Quant::Q4_0 => None,
            Quant::Q6K => {
                Some(const { &Self { suits_batches: false, ..Self::of_q6_k::<Plain>() } })
            }
            Quant::Q8_0 => Some(
                const { &Self { multiply: smlal::multiply, ..Self::of::<Plain, formats::Q8_0>() } },
            ),
        }
    }

    const fn of_q6_k<L: Lanes>() -> Self {
        let estimate = tiles::multiply::<L, formats::Q6K<true>>;
        Self { estimate: Some(estimate), ..Self::of::<L, formats::Q6K<false>>() }
    }

    const fn of<L: Lanes, F: Format>() -> Self {
        Self {
            layout: Layout::of::<L, F>(),
            round: input::round::<L, F>,
            multiply: tiles::multiply::<L, F>,
            estimate: None,
            suits_batches: true,
        }
    }
}
