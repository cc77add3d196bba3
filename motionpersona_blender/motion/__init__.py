"""Motion maths in numpy. Metres and radians; Z is up, a body at rest faces -Y and its left is +X."""
