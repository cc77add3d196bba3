"""What the operators share: one undo step, refusals as errors, and long work that Esc cancels."""

import time

import bpy

from ..errors import Refusal
from ..inference.rollout import Job, finish
from .devices import on_device

SLICE_S = 0.04  # of work between two redraws
NAVIGATION = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "TRACKPADPAN", "TRACKPADZOOM", "MOUSEMOVE"}


class Action:
    """An operator that is one undo step, and that reports a Refusal as its error."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> str | None:
        raise NotImplementedError

    def say(self: bpy.types.Operator, outcome: str | Refusal | None) -> set[str]:
        refused = isinstance(outcome, Refusal)
        if outcome:
            self.report({"ERROR" if refused else "INFO"}, str(outcome))
        return {"CANCELLED" if refused else "FINISHED"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        try:
            return self.say(self.run(context))
        except Refusal as reason:
            return self.say(reason)


class LongAction(Action):
    """From a script it runs to its end. From a click it runs between redraws."""

    bl_options = {"UNDO"}
    progress: float | None = None  # of the job that is running, for the panel

    def job(self, context: bpy.types.Context) -> Job[str]:
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> str:
        return finish(on_device(context, self.job(context)))

    def invoke(self: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            self.work = on_device(context, self.job(context))
            LongAction.progress = next(self.work)  # reads the scene, while this context is valid
        except Refusal as reason:
            return self.say(reason)
        self.timer = context.window_manager.event_timer_add(0.001, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self: bpy.types.Operator, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"WARNING"}, "Cancelled: nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        deadline, running = time.monotonic() + SLICE_S, False
        try:
            while time.monotonic() < deadline:
                LongAction.progress = next(self.work)
            running = True
        except StopIteration as done:
            return self.say(done.value)
        except Refusal as reason:
            return self.say(reason)
        finally:
            if not running:
                self.cancel(context)
        self.show(context, f"Generating: {self.progress:.0%}. Esc cancels")
        return {"RUNNING_MODAL"}

    def cancel(self: bpy.types.Operator, context: bpy.types.Context) -> None:
        self.work.close()
        LongAction.progress = None
        context.window_manager.event_timer_remove(self.timer)
        self.show(context, None)

    @staticmethod
    def show(context: bpy.types.Context, status: str | None) -> None:
        if context.workspace:
            context.workspace.status_text_set(status)
        for area in context.screen.areas if context.screen else ():
            for region in area.regions:
                if region.type == "UI":
                    region.tag_redraw()
