"""What labelled messages show: statements, and groups that behave alike."""
