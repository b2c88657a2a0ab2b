"""The subcommands of `metasift rules`."""
