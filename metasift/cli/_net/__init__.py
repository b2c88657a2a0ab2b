"""The subcommands of `metasift net`."""
