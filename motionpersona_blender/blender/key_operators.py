"""The operators and the panel for keyframe strings."""
