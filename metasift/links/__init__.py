"""Link suggestions for websites."""
