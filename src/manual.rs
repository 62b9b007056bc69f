//! Makes a doctest of each Rust block in the manual.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident: $path:literal,)*) => {$(
        $(#[$condition])*
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme: "README.md",
    readme_in_chinese: "README.zh-CN.md",
    boards: "docs/boards.md",
    configuration: "docs/configuration.md",
    first_game: "docs/first-game.md",
    #[cfg(feature = "serve")]
    grpc: "docs/grpc.md",
    mail: "docs/mail.md",
    #[cfg(feature = "serve")]
    operating: "docs/operating.md",
    operations: "docs/operations.md",
    privacy: "docs/privacy.md",
    testing: "docs/testing.md",
    tiers: "docs/tiers.md",
    your_schema: "docs/your-schema.md",
}
