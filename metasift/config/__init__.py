"""Typed, frozen settings from a TOML file, METASIFT_* variables and flags."""
