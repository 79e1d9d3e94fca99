// Vectors that reach their variables by way of other structs. Each has a size of its own.
use std::hint::black_box;
use std::sync::Mutex;

struct Cache {
    lengths: Vec<u16>,
    bytes: Vec<u8>,
}

#[inline(never)]
fn new_cache(count: usize) -> Cache {
    Cache { lengths: vec![1; count], bytes: vec![0; 3 * count] }
}

#[inline(never)]
fn new_locked_cache(count: usize) -> Mutex<Cache> {
    Mutex::new(Cache { lengths: Vec::new(), bytes: vec![0; count] })
}

// A frame of this size is made in a loop, which touches each page.
#[inline(never)]
fn in_a_large_frame(count: usize) {
    let mut costs: Vec<f32> = Vec::with_capacity(count);
    costs.push(1.0);
    black_box((&mut costs, &mut [0u8; 100_000]));
}

#[inline(never)]
fn collected(count: u64) {
    let squares = (0..count)
        .map(|number| number * number)
        .collect::<Vec<_>>();
    black_box(&squares);
}

fn main() {
    let cache = new_cache(black_box(1001));
    black_box((black_box(&cache).lengths[9], black_box(&cache).bytes[9]));
    black_box(black_box(new_locked_cache(black_box(5005))).lock().unwrap().bytes[9]);
    in_a_large_frame(black_box(1001));
    collected(black_box(1001));
}
