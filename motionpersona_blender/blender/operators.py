"""The operators behind the panel's buttons."""

import time
from pathlib import Path

import bpy
from bpy_extras.io_utils import ExportHelper, ImportHelper

from .. import library
from ..body import mannequin
from ..errors import Refusal
from ..inference import model
from ..inference.rollout import Job, finish
from ..planning.cast import ATTRIBUTES, choose, nearest_persona
from . import bodies, exporting, jobs, preferences, settings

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


class MOTIONPERSONA_OT_add_character(Action, bpy.types.Operator):
    """Add a skinned character at the origin"""

    bl_idname, bl_label = "motionpersona.add_character", "Add Character"

    smplx: bpy.props.BoolProperty(
        name="SMPL-X", description="Use the SMPL-X file of the preferences", options={"SKIP_SAVE", "HIDDEN"}
    )

    def run(self, context: bpy.types.Context) -> None:
        context.scene.motionpersona.armature = (bodies.add_smplx if self.smplx else bodies.add_mannequin)(context)


class MOTIONPERSONA_OT_generate(Action, bpy.types.Operator):
    """Generate motion along the path, as a new action. Esc cancels"""

    bl_idname, bl_label = "motionpersona.generate", "Generate"
    bl_options = {"UNDO"}
    progress: float | None = None  # of the job that is running, for the panel

    def job(self, context: bpy.types.Context) -> Job[str]:
        armature, path = settings.required_armature(context), settings.required_path(context)
        cast = library.cast(model.load(), preferences.learned()[0])
        return jobs.generate(context, armature, path, settings.plan(context.scene.motionpersona), cast)

    def run(self, context: bpy.types.Context) -> str:
        return finish(self.job(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        try:
            self.work = self.job(context)
            type(self).progress = next(self.work)  # reads the scene, while this context is valid
        except Refusal as reason:
            return self.say(reason)
        self.timer = context.window_manager.event_timer_add(0.001, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"WARNING"}, "Cancelled: nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        deadline, running = time.monotonic() + SLICE_S, False
        try:
            while time.monotonic() < deadline:
                type(self).progress = next(self.work)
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

    def cancel(self, context: bpy.types.Context) -> None:
        self.work.close()
        type(self).progress = None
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


class MOTIONPERSONA_OT_reverse_path(Action, bpy.types.Operator):
    """Walk the path from its other end"""

    bl_idname, bl_label = "motionpersona.reverse_path", "Reverse Path"

    def run(self, context: bpy.types.Context) -> None:
        path = settings.required_path(context).motionpersona
        path.reverse = not path.reverse


class MOTIONPERSONA_OT_find_persona(Action, bpy.types.Operator):
    """Choose the persona that comes closest to three attributes"""

    bl_idname, bl_label = "motionpersona.find_persona", "Find Persona"

    role: settings.attribute("role")
    affiliation: settings.attribute("affiliation")
    dominance: settings.attribute("dominance")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: bpy.types.Context) -> None:
        wanted = {name: getattr(self, name) for name in ATTRIBUTES}
        context.scene.motionpersona.persona_id = nearest_persona(settings.offered("persona"), wanted)


class MOTIONPERSONA_OT_body_preset(Action, bpy.types.Operator):
    """Give the built-in body this shape"""

    bl_idname, bl_label = "motionpersona.body_preset", "Body Preset"

    preset: bpy.props.StringProperty(name="Preset", default="average", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        presets = mannequin.presets()
        bodies.set_shape(context, settings.required_armature(context), presets[choose("body", self.preset, presets)])


class MOTIONPERSONA_OT_add_style_change(Action, bpy.types.Operator):
    """Change to another style part of the way along the path"""

    bl_idname, bl_label = "motionpersona.add_style_change", "Change Style on the Way"

    def run(self, context: bpy.types.Context) -> None:
        changes = context.scene.motionpersona.changes
        at = (max((change.at for change in changes), default=0) + 100) / 2
        changes.add().at = at


class MOTIONPERSONA_OT_remove_style_change(Action, bpy.types.Operator):
    """Remove this change of style"""

    bl_idname, bl_label = "motionpersona.remove_style_change", "Remove Style Change"

    index: bpy.props.IntProperty(min=0, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        context.scene.motionpersona.changes.remove(self.index)


class MOTIONPERSONA_OT_load_learned(Action, ImportHelper, bpy.types.Operator):
    """Add a persona or style made by `motionpersona learn` to the menus, for all your files"""

    bl_idname, bl_label = "motionpersona.load_learned", "Load Learned Walk"
    bl_options = {"UNDO"}

    filter_glob: bpy.props.StringProperty(default=f"*{library.SUFFIX}", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> str:
        own = preferences.install(Path(bpy.path.abspath(self.filepath)))
        settings.refresh()
        setattr(context.scene.motionpersona, f"{own.kind}_id", own.entry.id)
        stale = "" if own.model == model.load().id else ". It was fitted to another model: refit it with `learn`"
        return f"Added the {own.kind} '{own.name}'{stale}"


class MOTIONPERSONA_OT_export_amass(Action, ExportHelper, bpy.types.Operator):
    """Save the character's action, with any edits, as an AMASS npz file for SMPL-X"""

    bl_idname, bl_label = "motionpersona.export_amass", "Export AMASS"
    bl_options = {"REGISTER"}
    filename_ext = ".npz"

    filter_glob: bpy.props.StringProperty(default="*.npz", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> str:
        path = Path(bpy.path.abspath(self.filepath))
        return (
            f"Wrote {exporting.write_amass(context, settings.required_armature(context), path)} frames to {path.name}"
        )
