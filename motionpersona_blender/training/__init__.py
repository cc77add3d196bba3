"""Data, training and evaluation: the only package that imports torch. Not in the extension."""
