"""Cases as data: their notation, their model, and reading them from TOML."""
