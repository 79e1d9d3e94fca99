use std::alloc::{GlobalAlloc, Layout};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

// An allocator that never calls malloc.
struct Bump;
static mut ARENA: [u8; 64 << 20] = [0; 64 << 20];
static USED: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Bump {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = USED.fetch_add((layout.size() + 127) & !63, Ordering::Relaxed);
        let next = (std::ptr::addr_of_mut!(ARENA) as *mut u8).add(start);
        next.add(next.align_offset(64))
    }
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[cfg_attr(own_allocator, global_allocator)]
#[allow(dead_code)]
static ALLOCATOR: Bump = Bump;

struct Body {
    mass: f64,
    place: [f64; 3],
}

#[inline(never)]
fn weigh(bodies: &Vec<Body>) -> f64 {
    bodies.iter().map(|body| body.mass + body.place[0]).sum()
}

fn main() {
    let mut bodies: Vec<Body> = Vec::new();
    for i in 0..50_000 {
        bodies.push(Body { mass: i as f64, place: [0.0; 3] });
    }
    let mut counts: HashMap<u64, u64> = HashMap::new();
    let mut key = 1u64;
    for _ in 0..100_000 {
        key = key.wrapping_mul(6364136223846793005).wrapping_add(1);
        *counts.entry(key >> 47).or_insert(0) += 1;
    }
    println!("{} {}", weigh(&bodies), counts.len());
}
