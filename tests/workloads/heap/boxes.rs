// A slow leak behind Rust's allocator, which hot churn of the same size goes through too.
static mut LAST: *const [u8; 48] = std::ptr::null();

#[inline(never)]
fn boxed() -> Box<[u8; 48]> {
    let made = Box::new([0; 48]);
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(LAST), &*made) };
    made
}

#[inline(never)]
fn churn() {
    drop(boxed());
}

#[inline(never)]
fn leak() {
    std::mem::forget(boxed());
}

fn main() {
    let worker = std::thread::Builder::new().name("worker".into()).spawn(|| {
        for round in 0..200_000 {
            churn();
            if round % 1000 == 0 {
                leak();
            }
        }
    });
    worker.unwrap().join().unwrap();
}
