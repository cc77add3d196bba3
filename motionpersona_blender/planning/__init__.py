"""What to generate: the Plan, and the per-frame commands that it becomes."""
