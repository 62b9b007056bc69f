//! For a test that measures what belongs to a whole process: its heap, or its metrics.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    env,
    process::Command,
    sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed},
    thread,
};

const VARIABLE: &str = "GAMENODE_TEST_ALONE";

static COUNTING: AtomicBool = AtomicBool::new(false);
static GROWTH_BYTES: AtomicIsize = AtomicIsize::new(0);
static PEAK_BYTES: AtomicIsize = AtomicIsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

/// Runs `test`, which must be all of the calling test, in a process of its own.
pub(crate) fn alone(test: impl FnOnce()) {
    if env::var_os(VARIABLE).is_some() {
        return test();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env(VARIABLE, "1");
    let output = child.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}

/// The most by which the heap grows during `work`. SQLite's own cache does not count.
pub(crate) fn peak_growth_bytes(work: impl FnOnce()) -> isize {
    GROWTH_BYTES.store(0, Relaxed);
    PEAK_BYTES.store(0, Relaxed);
    COUNTING.store(true, Relaxed);
    work();
    COUNTING.store(false, Relaxed);
    PEAK_BYTES.load(Relaxed)
}

fn count(bytes: isize) {
    if COUNTING.load(Relaxed) {
        PEAK_BYTES.fetch_max(GROWTH_BYTES.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size.cast_signed() - layout.size().cast_signed());
        unsafe { System.realloc(block, layout, size) }
    }
}
