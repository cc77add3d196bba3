"""Build the Blender extension: one validated zip per platform, with onnxruntime inside."""

import argparse
import importlib.metadata
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "blender_manifest.toml"
# Inference imports none of its dependencies but numpy, and a bundled numpy would shadow Blender's.
ONNXRUNTIME = "1.32.0"
PYTHONS = ["3.11", "3.13"]
WHEEL_TAGS = {"linux-x64": "manylinux_2_28_x86_64", "windows-x64": "win_amd64", "macos-arm64": "macosx_14_0_arm64"}


def fetch_wheel(platform: str, python: str) -> Path:
    """The onnxruntime wheel for one Blender platform and Python version, downloaded once."""
    folder = ROOT / "build" / "wheels" / f"{ONNXRUNTIME}-{platform}-{python}"
    if not any(folder.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        target = [f"--platform={WHEEL_TAGS[platform]}", f"--python-version={python}", f"--dest={folder}"]
        subprocess.run([*pip, *target, f"onnxruntime=={ONNXRUNTIME}"], check=True)
    return next(folder.glob("*.whl"))


def stage(folder: Path, platform: str, wheels: list[Path]) -> None:
    """Lay out the extension as Blender wants it: the manifest beside the package's __init__.py."""
    skipped = shutil.ignore_patterns("__pycache__", "training", "cli.py")
    shutil.copytree(ROOT / "motionpersona_blender", folder, ignore=skipped, dirs_exist_ok=True)
    for name in ("models", "presets"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("LICENSE", "docs/credits.md"):
        shutil.copy(ROOT / name, folder)
    (folder / "wheels").mkdir()
    for wheel in wheels:
        shutil.copy(wheel, folder / "wheels")
    lists = {"platforms": [platform], "wheels": [f"./wheels/{wheel.name}" for wheel in wheels]}
    header = "".join(f"{key} = {json.dumps(value)}\n" for key, value in lists.items())
    (folder / MANIFEST.name).write_bytes(header.encode() + MANIFEST.read_bytes())


def run_builder(*arguments: str) -> None:
    """Run `blender --command extension`, which the bpy wheel holds as a plain script."""
    bpy = Path(str(importlib.metadata.distribution("bpy").locate_file("bpy")))
    script = next(bpy.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, str(script), *arguments], check=True)


def build(platform: str, pythons: list[str], output: Path) -> None:
    manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
    archive = output / f"{manifest['id']}-{manifest['version']}-{platform.replace('-', '_')}.zip"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        stage(Path(folder), platform, [fetch_wheel(platform, python) for python in pythons])
        run_builder("build", f"--source-dir={folder}", f"--output-filepath={archive}")
    run_builder("validate", str(archive))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platforms", nargs="+", choices=WHEEL_TAGS, default=list(WHEEL_TAGS), help="default: all")
    parser.add_argument("--pythons", nargs="+", default=PYTHONS, help="Blender's Python versions; default: %(default)s")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist", help="default: dist/")
    arguments = parser.parse_args()
    for platform in arguments.platforms:
        build(platform, arguments.pythons, arguments.output)


if __name__ == "__main__":
    main()
