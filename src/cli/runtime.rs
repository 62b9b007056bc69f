//! The main thread of a command that awaits.

use gamenode::ErrorKind;

use crate::failure::Failure;

pub(crate) fn block_on<T>(job: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Failure::new(ErrorKind::Unavailable, error))?.block_on(job)
}

/// Resolves at SIGTERM or Ctrl-C, which from now on no longer end the process.
#[cfg(feature = "serve")]
pub(crate) fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    watch().map_err(|error| {
        Failure::new(ErrorKind::Unavailable, format_args!("cannot watch for signals: {error}"))
    })
}

#[cfg(all(feature = "serve", unix))]
fn watch() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(all(feature = "serve", windows))]
fn watch() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
