//! Progress bars. They go to standard error, and only if it is a terminal.

use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

const WITH_END: &str = "{prefix:<10} [{bar:24}] {percent:>3}% {eta:>3} {wide_msg}";
const WITHOUT_END: &str = "{prefix:<10} {spinner} {elapsed:>3} {wide_msg}";

/// A bar for one step of a command. Dropping it clears it.
pub(crate) fn bar(step: &'static str, length: u64) -> ProgressBar {
    start(step, Some(length))
}

/// One bar after another, for a job that reports its own steps.
#[derive(Default)]
pub(crate) struct Steps(Mutex<Option<ProgressBar>>);

impl Steps {
    pub(crate) fn show(&self, step: &'static str, subject: &str, done: u64, total: Option<u64>) {
        let mut current = self.0.lock();
        drop(current.take_if(|bar| bar.prefix() != step));
        let bar = current.get_or_insert_with(|| start(step, total));
        bar.set_position(done);
        bar.set_message(match done {
            0 => subject.into(),
            _ => format!("{subject}: {}", HumanCount(done)),
        });
    }
}

fn start(step: &'static str, length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), WITH_END),
        None => (ProgressBar::no_length(), WITHOUT_END),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = bar.with_style(style.progress_chars("=> ")).with_prefix(step);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar.with_finish(ProgressFinish::AndClear)
}
