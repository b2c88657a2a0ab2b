"""The subcommands of `metasift links`."""
