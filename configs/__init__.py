"""The bundled experiments, as commented TOML files."""
