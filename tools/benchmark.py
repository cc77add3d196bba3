"""Time Generate, from the click to the finished F-curves, with the model already loaded; and reading a large set."""

import os
import platform
import statistics
import time
import tracemalloc
from collections.abc import Iterator

import bpy
import numpy as np
from measure_devices import block_against_the_paper

from motionpersona_blender import library
from motionpersona_blender.blender import files, paths, scenery
from motionpersona_blender.inference import model
from motionpersona_blender.inference.rollout import finish
from motionpersona_blender.planning.plan import Plan
from motionpersona_blender.planning.surveying import Region, survey

RUNS = 7


def _hills(millions: int, whole: bool) -> None:
    """Ground of a million triangles to each 20 m square, as one mesh or in tiles of 4 m."""
    files.empty_scene()
    tiles = 1 if whole else round(5 * millions**0.5)
    side, cuts = 20 * millions**0.5 / tiles, round((millions * 5e5) ** 0.5 / tiles)
    places = (np.indices((cuts + 1, cuts + 1)).reshape(2, -1).T / cuts - 0.5) * side
    points = np.c_[places, 0.1 * np.sin(np.pi / 2 * places).sum(1)].astype(np.float32)
    firsts = np.arange(len(points), dtype=np.int32).reshape(cuts + 1, -1)[:-1, :-1].reshape(-1, 1)
    mesh = bpy.data.meshes.new("Tile")
    mesh.vertices.add(len(points))
    mesh.loops.add(4 * len(firsts))
    mesh.polygons.add(len(firsts))
    mesh.attributes["position"].data.foreach_set("vector", points.ravel())
    mesh.attributes[".corner_vert"].data.foreach_set(
        "value", (firsts + np.array([0, cuts + 1, cuts + 2, 1], np.int32)).ravel()
    )
    mesh.polygons.foreach_set("loop_start", 4 * np.arange(len(firsts), dtype=np.int32))
    for x, y in np.ndindex(tiles, tiles):
        tile = bpy.data.objects.new("Tile", mesh.copy())
        tile.location = side * (x - tiles // 2), side * (y - tiles // 2), 0
        bpy.context.scene.collection.objects.link(tile)
    bpy.context.view_layer.update()


def reading() -> Iterator[str]:
    """The region is the one that a route of 10 m is searched in."""
    region = Region(np.array([(-5, 0, 0), (5, 0, 0)]), 2.0, 1.0)
    for whole, millions in ((False, 1), (False, 10), (True, 1), (True, 10)):
        _hills(millions, whole)
        times = []
        for _ in range(2):
            started = time.perf_counter()
            finish(survey(scenery.pieces(bpy.context, region), region))
            times.append(time.perf_counter() - started)
        tracemalloc.start()
        found = finish(survey(scenery.pieces(bpy.context, region), region))
        kept, peak = (size / 1e6 for size in tracemalloc.get_traced_memory())
        tracemalloc.stop()
        yield (
            f"Reading {millions} million triangles in {'one mesh' if whole else 'tiles'}: {times[0]:.2f} s at first, "
            f"then {times[1]:.2f} s; {len(found.keys)} spans in {kept:.0f} MB, and {peak:.0f} MB at the peak"
        )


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
        lines += reading()
    print("\n".join(lines))


if __name__ == "__main__":
    main()
