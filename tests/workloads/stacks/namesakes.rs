// Two instances of one generic function, which its symbols tell apart only by a hash.
#[inline(never)]
fn total<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    let mut sum = 0.0;
    for _ in 0..30_000 {
        for value in values {
            sum = sum * 0.5 + (*value).into();
        }
    }
    sum
}

fn main() {
    let count = 500 * std::env::args().count();
    println!("{}", total(&vec![1u8; count]) + total(&vec![1f32; count]));
}
