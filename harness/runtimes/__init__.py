"""Outside benchmark programs as variants. Each is described by a TOML file, and by no Python."""
