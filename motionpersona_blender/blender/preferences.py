"""The add-on's preferences, and the user's own files that they lead to."""

import shutil
from functools import cache
from pathlib import Path

import bpy

from .. import library
from ..body import smplx_file
from ..errors import Refusal

ADDON = __name__.rsplit(".", 2)[0]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = ADDON

    smplx_file: bpy.props.StringProperty(
        name="SMPL-X Model",
        description="Your own SMPLX_NEUTRAL.npz, or its female or male version",
        subtype="FILE_PATH",
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "smplx_file")
        self.layout.label(text="Optional. SMPL-X has its own licence; the built-in body needs no file.")


def smplx_path() -> str:
    addon = bpy.context.preferences.addons.get(ADDON)
    return bpy.path.abspath(addon.preferences.smplx_file) if addon else ""


_load_smplx = cache(smplx_file.load)


def smplx_model() -> smplx_file.SmplxModel:
    if not smplx_path():
        raise Refusal("Choose your SMPL-X model file in MotionPersona's preferences first")
    return _load_smplx(smplx_path())


def library_folder(create: bool = False) -> Path:
    if ADDON.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(ADDON, path="library", create=create))
    return Path(bpy.utils.user_resource("DATAFILES", path="motionpersona", create=create))


@cache
def learned() -> tuple[tuple[library.Learned, ...], tuple[str, ...]]:
    """The user's personas and styles, and a line for each file that could not be used."""
    found: list[library.Learned] = []
    faults = []
    for path in sorted(library_folder().glob(f"*{library.SUFFIX}")):
        try:
            library.entries([*found, own := library.read(path)])
            found.append(own)
        except Refusal as reason:
            faults.append(str(reason))
    return tuple(found), tuple(faults)


def write(target: Path, content: bytes) -> None:
    """A file that is there already is kept beside the new one as .bak."""
    try:
        if target.exists():
            shutil.copy(target, target.with_suffix(".bak"))
        target.write_bytes(content)
    except OSError as error:
        raise Refusal(f"Cannot write {target}: {error.strerror}") from error


def install(path: Path) -> library.Learned:
    """Copy a learned file into the library."""
    own = library.read(path)
    library.entries([own])
    write(library_folder(create=True) / f"{own.kind}-{own.entry.id}{library.SUFFIX}", path.read_bytes())
    learned.cache_clear()
    return own
