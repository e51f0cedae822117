// mill: spends most of its time in Mill<u64>::grind, and the rest sorting.

// std::hint::black_box needs Rust 1.66.
#[inline(always)]
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Mill<T>(T);

impl<T: Copy> Mill<T> {
    #[inline(never)]
    fn grind(&self) {
        for _ in 0..black_box(100_000_000u64) {
            black_box(self.0);
        }
    }
}

fn main() {
    for turn in 0..8u64 {
        black_box(Mill(turn)).grind();
        let mut numbers: Vec<u64> = (0..500_000u64)
            .map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15))
            .collect();
        numbers.sort();
        black_box(numbers);
    }
}
