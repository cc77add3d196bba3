"""The time that enabling the add-on takes, and the memory that it adds to Blender. For Linux.

python tools/footprint.py

Each run is a fresh process with a copy of the add-on. The first compiles the source, as Blender does once after an
installation. The others find the bytecode, as every later start does. A time is by the clock, or CPU time
where other load makes that less.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
RUNS = 5
ENABLE = """
import json, os, sys, time
import bpy

def megabytes(field):
    return int(next(line for line in open("/proc/self/status") if line.startswith(field)).split()[1]) * 1024 / 1e6

bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
before, clock, cpu = megabytes("VmRSS"), time.perf_counter(), time.process_time()
import motionpersona_blender
motionpersona_blender.register()
seconds = min(time.perf_counter() - clock, time.process_time() - cpu)

if prompt := sys.argv[1]:
    bpy.context.scene.render.fps = 30
    bpy.ops.motionpersona.add_character()
    bpy.ops.curve.primitive_bezier_circle_add(radius=10.5)
    bpy.context.scene.motionpersona.path = bpy.context.object
    bpy.context.scene.motionpersona.armature = next(x for x in bpy.data.objects if x.type == "ARMATURE")
    assert bpy.ops.motionpersona.generate() == bpy.ops.motionpersona.prompt(text=prompt) == {"FINISHED"}
print(json.dumps([seconds, megabytes("VmHWM") - before]), flush=True)
os._exit(0)
"""
PROMPT = "walk 10 m, wave 3 times, turn left, run 10 m, jump, then sit for 5 s"


class Footprint(NamedTuple):
    enable_s: float  # the median
    first_enable_s: float  # without bytecode
    memory_mb: float  # the peak over Blender alone, with a character, a walk of 66 m and a prompt


def footprint() -> Footprint:
    unset = "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONPATH"
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("motionpersona_blender", "models", "presets"):
            shutil.copytree(ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__"))

        def run(prompt: str = "") -> list[float]:
            command = [sys.executable, "-c", ENABLE, prompt]
            ran = subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.PIPE, check=True)
            return json.loads(ran.stdout.splitlines()[-1])

        first, *later = (run()[0] for _ in range(1 + RUNS))
        return Footprint(statistics.median(later), first, run(PROMPT)[1])


def main() -> None:
    found = footprint()
    print(f"Enabling the add-on: {found.enable_s:.2f} s, and {found.first_enable_s:.2f} s the first time")
    print(f"Memory added, at its peak in a walk and a prompt: {found.memory_mb:.0f} MB")


if __name__ == "__main__":
    main()
