"""The Blender layer: the only package that imports bpy."""
