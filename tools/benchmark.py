"""Time Generate, from the click to the finished F-curves, with the model already loaded."""

import os
import platform
import statistics
import time

import bpy
import numpy as np
from measure_devices import block_against_the_paper

from motionpersona_blender import library
from motionpersona_blender.blender import files, paths
from motionpersona_blender.inference import model
from motionpersona_blender.planning.plan import Plan

RUNS = 7


def main() -> None:
    started = time.perf_counter()
    cast = library.cast(model.load())
    lines = [f"Blender {bpy.app.version_string}, {platform.machine()}, {os.cpu_count()} cores, median of {RUNS} runs"]
    lines.append(f"Loading the model: {time.perf_counter() - started:.2f} s")
    lines.append(block_against_the_paper())
    with files.session():
        for seconds in (10, 60):
            files.empty_scene()
            scene = bpy.context.scene
            scene.render.fps = 30
            bpy.ops.motionpersona.add_character()
            along = np.linspace(0, (seconds - 2.7) * cast.manner(Plan.persona, Plan.style).speed, 200)
            scene.motionpersona.path = paths.add(bpy.context, np.c_[along, 0.5 * np.sin(along / 2), 0 * along])
            times = []
            for seed in range(RUNS):
                scene.motionpersona.seed, started = seed, time.perf_counter()
                bpy.ops.motionpersona.generate()
                times.append(time.perf_counter() - started)
            lines.append(
                f"A {scene.frame_end / 30:.1f} s clip at 30 fps, generated and baked: {statistics.median(times):.2f} s"
            )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
