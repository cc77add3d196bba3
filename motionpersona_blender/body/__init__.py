"""Skinned bodies with ten shape values: the built-in mannequin and SMPL-X."""
