"""The sidebar: character, path and Generate at first sight, with the rest folded away."""

import textwrap

import bpy

from ..body import mannequin
from . import bodies, preferences, settings
from .operators import MOTIONPERSONA_OT_generate


def _paragraph(context: bpy.types.Context, layout: bpy.types.UILayout, text: str, alert: bool = False) -> None:
    column = layout.column(align=True)
    column.scale_y, column.active, column.alert = 0.75, alert, alert
    width = int(context.region.width / (context.preferences.system.ui_scale or 1) / 6.6) - 5
    for line in textwrap.wrap(text, max(width, 16)):
        column.label(text=line)


class Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "MotionPersona"
    layout: bpy.types.UILayout

    def form(self) -> bpy.types.UILayout:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        return self.layout


class Folded(Sidebar):
    bl_parent_id, bl_options = "MOTIONPERSONA_PT_main", {"DEFAULT_CLOSED"}


class MOTIONPERSONA_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "MotionPersona"

    def draw(self, context: bpy.types.Context) -> None:
        layout, chosen, path = self.form(), context.scene.motionpersona, settings.path(context)
        row = layout.row(align=True)
        row.operator("motionpersona.add_character", icon="OUTLINER_OB_ARMATURE")
        row.operator("motionpersona.draw_path", icon="GREASEPENCIL")
        column = layout.column()
        column.prop(chosen, "armature", icon="ARMATURE_DATA")
        row = column.row(align=True)
        row.prop(chosen, "path", icon="CURVE_DATA")
        backward = bool(path and path.motionpersona.reverse)
        row.operator("motionpersona.reverse_path", text="", icon="ARROW_LEFTRIGHT", depress=backward)
        column = layout.column()
        row = column.row(align=True)
        row.prop(chosen, "persona")
        row.operator("motionpersona.find_persona", text="", icon="VIEWZOOM")
        if persona := settings.offered("persona").get(chosen.persona_id):
            _paragraph(context, column, persona.description)
            column.separator(factor=0.5)
        column.prop(chosen, "style")
        column.prop(chosen, "speed", text="Speed" if chosen.speed else "Speed (Auto)")
        column.prop(chosen, "seed")
        row, progress = layout.row(), MOTIONPERSONA_OT_generate.progress
        row.scale_y = 1.6
        if progress is None:
            row.operator("motionpersona.generate", icon="PLAY")
        else:
            row.progress(factor=progress, text="Generating. Esc cancels")


class MOTIONPERSONA_PT_style(Folded, bpy.types.Panel):
    bl_label = "Style Mix"

    def draw(self, context: bpy.types.Context) -> None:
        layout, chosen = self.form(), context.scene.motionpersona
        column = layout.column()
        column.prop(chosen, "strength", slider=True)
        column.prop(chosen, "blend_style")
        column.prop(chosen, "blend")
        for index, change in enumerate(chosen.changes):
            row = layout.row(align=True)
            row.use_property_split = False
            row.prop(change, "at")
            row.prop(change, "style", text="")
            row.operator("motionpersona.remove_style_change", text="", icon="X").index = index
        layout.operator("motionpersona.add_style_change", icon="ADD")


class MOTIONPERSONA_MT_bodies(bpy.types.Menu):
    bl_label = "Presets"

    def draw(self, context: bpy.types.Context) -> None:
        for name in mannequin.presets():
            self.layout.operator("motionpersona.body_preset", text=name.title()).preset = name


class MOTIONPERSONA_PT_body(Folded, bpy.types.Panel):
    bl_label = "Body"

    def draw(self, context: bpy.types.Context) -> None:
        layout, armature = self.form(), settings.armature(context)
        if armature is None:
            layout.label(text="Add or pick a character first")
            return
        body, column = armature.motionpersona, layout.column(align=True)
        if body.kind == bodies.MANNEQUIN:
            column.menu("MOTIONPERSONA_MT_bodies")
            if persona := settings.offered("persona").get(context.scene.motionpersona.persona_id):
                text = f"Suggested: {persona.body.title()}"
                column.operator("motionpersona.body_preset", text=text).preset = persona.body
            column.separator()
            for name in bodies.SLIDERS:
                column.prop(body, name, slider=True)
        elif body.kind == bodies.SMPLX:
            column.prop(body, "betas", slider=True)
        column = layout.column(align=True)
        if not body.kind:
            column.prop(body, "girth", slider=True)
        column.prop(body, "arm_spacing", slider=True)
        _paragraph(context, layout, body.note, alert=True)


class MOTIONPERSONA_PT_more(Folded, bpy.types.Panel):
    bl_label = "More"

    def draw(self, context: bpy.types.Context) -> None:
        layout, chosen = self.form(), context.scene.motionpersona
        layout.prop(chosen, "facing")
        layout.prop(chosen, "floor")
        column = layout.column(align=True)
        column.operator("motionpersona.load_learned", icon="IMPORT")
        column.operator("motionpersona.add_character", text="Add SMPL-X Character", icon="USER").smplx = True
        column.operator("motionpersona.export_amass", icon="EXPORT")
        for fault in preferences.learned()[1]:
            _paragraph(context, layout, fault, alert=True)
