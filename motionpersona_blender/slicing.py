"""Long work is a generator, so that the interface can run between its steps."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
Job = Generator[float, None, T]  # yields its progress from 0 to 1, and returns its result


def finish(job: Job[T]) -> T:
    while True:
        try:
            next(job)
        except StopIteration as stop:
            return stop.value


def part(job: Job[T], start: float, stop: float) -> Job[T]:
    try:
        while True:
            yield start + next(job) * (stop - start)
    except StopIteration as done:
        return done.value
    finally:
        job.close()


def alongside(job: Job[T], side: Job[U]) -> Job[tuple[T, U]]:
    """Both at once, with the first one's progress. `side` runs in a thread, so it must not touch Blender.

    The thread works only within a step: none is at work while Blender has control.
    """
    made: list[T] = []
    beside: list[U] = []
    own, other, progress = _keeping(job, made), _keeping(side, beside), 0.0
    with ThreadPoolExecutor(1) as pool, closing(own), closing(other):
        while not (made and beside):
            step = pool.submit(next, other, 1.0)
            try:
                progress = next(own, progress)
                while not (made or step.done()):
                    progress = next(own, progress)
            finally:
                step.result()
            yield progress
    return made[0], beside[0]


def _keeping(job: Job[T], results: list[T]) -> Job[None]:
    results.append((yield from job))
