//! Turns `proto/gamenode.proto` into Rust for the `serve` feature. It needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    #[cfg(feature = "serve")]
    {
        let mut compiler = protox::Compiler::new(["proto"])?;
        compiler.include_source_info(true).open_file("gamenode.proto")?;
        let folder = std::path::PathBuf::from(std::env::var_os("OUT_DIR").ok_or("no OUT_DIR")?);
        // For reflection.
        std::fs::write(folder.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
        tonic_prost_build::configure().compile_fds(compiler.file_descriptor_set())?;
    }
    Ok(())
}
