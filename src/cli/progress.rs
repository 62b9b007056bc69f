//! Progress bars. They go to standard error, and only if it is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar for one step of a command. Dropping it clears it.
pub(crate) fn bar(step: &'static str, length: u64) -> ProgressBar {
    styled(
        ProgressBar::new(length),
        step,
        "{prefix:<11} [{bar:24}] {percent:>3}% {eta:>4} {wide_msg}",
    )
}

fn styled(bar: ProgressBar, step: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is a constant");
    let bar = bar.with_style(style.progress_chars("=> ")).with_prefix(step);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar.with_finish(ProgressFinish::AndClear)
}
