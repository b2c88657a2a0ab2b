"""What a site could change: its traffic by context, the advice that follows, and their picture."""
