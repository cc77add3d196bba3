"""Scripts for building and measuring."""
