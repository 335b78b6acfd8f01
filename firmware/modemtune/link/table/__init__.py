"""The default policy for a rate table. See docs/link-algorithm.md."""
