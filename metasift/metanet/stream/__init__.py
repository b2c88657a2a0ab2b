"""The streaming metanetwork: evidence that is learned one label at a time, and its fusion."""
