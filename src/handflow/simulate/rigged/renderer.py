"""Draws a scene with OpenGL, on a GPU or on Mesa's software driver. It needs no display."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import moderngl
import numpy as np

from handflow.arrays import Floats, Image
from handflow.simulate.rigged.appearance import Appearance, Uniforms, any_light
from handflow.simulate.rigged.photos import PORTRAIT_AREA, Photos, any_colour
from handflow.simulate.rigged.rig import CHEST, HEAD, Rig
from handflow.simulate.rigged.scene import Hands, RiggedScene
from handflow.simulate.rigged.scenery import Card, fixed, furnish
from handflow.simulate.rigged.skeleton import bone_frames

MOST_INSTANTS, BLUR_STEP_PIXELS, ATLAS_ROWS = 12, 1.6, 4096
_VERTEX = "3f 3f 4i 4f 4f", "position", "normal", "bones", "weights", "marks"


@dataclass(frozen=True)
class Shots:
    """The frames to draw of one scene."""

    times: Floats
    exposure_seconds: float
    windows: Floats  # For each: its middle and its height, in picture heights, and its roll.
    width: int
    height: int
    supersampling: int = 2


class Renderer:
    def __init__(self, rig: Rig, photos: Photos | None) -> None:
        self._rig, self._photos = rig, photos
        self._gl = gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        view = _shader("view.glsl")
        self._body = gl.program(view + _shader("body.vert"), _shader("body.frag"))
        self._portrait = gl.program(view + _shader("body.vert"), _shader("portrait.frag"))
        self._card = gl.program(view + _shader("card.vert"), _shader("card.frag"))
        self._expose = gl.program(_shader("expose.vert"), _shader("expose.frag"))
        _set(self._body, {"portrait": 0, "cloth": 1, "portrait_area": PORTRAIT_AREA})
        _set(self._portrait, {"portrait_area": PORTRAIT_AREA})
        corners = gl.buffer(np.array([-1, -1, 1, -1, -1, 1, 1, 1], np.float32))
        self._quad, self._screen = (
            gl.vertex_array(each, [(corners, "2f", "corner")], mode=gl.TRIANGLE_STRIP)
            for each in (self._card, self._expose)
        )
        self._bodies = [
            self._mesh(self._body, rig.triangles, positions, normals, rig.bones, rig.weights, rig.marks)
            for positions, normals in zip(rig.positions, rig.normals, strict=True)
        ]
        self._portraits = {flat: self._mesh(self._portrait, *_portrait_mesh(flat)) for flat in (False, True)}
        self._targets = cache(self._make_targets)

    def render(self, scene: RiggedScene, shots: Shots, harsh: bool = True, outfit: Uniforms | None = None) -> Image:
        """Frames x height x width x 4: RGB, and how much of each pixel is hand. `outfit` overrides what is worn."""
        rng, camera = scene.rng(0), scene.camera
        frame_of, times, views, shares = _instants(scene, shots)
        skeletons = [person.at(times) for person in scene.people]
        looks = [Appearance.any(p.actor, p.shapes[1], scene.seconds, self._photos, rng) for p in scene.people]
        cards = furnish(camera, scene.seconds, self._photos, harsh, rng)
        holding = np.stack([arm.holding for each in skeletons for arm in each.arms.values()], axis=1)
        if holding.any():
            cards += _held(scene.hands(skeletons), holding, cards[0].picture, scene)
        light = any_light(-scene.away, rng)
        optics = {"eye": camera.position, "lens": (camera.focal, *camera.shift, scene.away)}
        _set(self._portrait, optics)
        _set(self._body, light | optics | {"arms_only": scene.first_person})
        darkness = {"shadow": rng.uniform(0, 0.5) * rng.odds(0.7), "occlusion": rng.uniform(0.15, 0.7)}
        metre = camera.focal / shots.windows[:, 2:3] * (shots.height / shots.width, 1)
        _set(self._expose, darkness | {"key": light["key"] * (1, 1, -scene.away)})
        skinning = []
        for look, skeleton in zip(looks, skeletons, strict=True):
            frames = bone_frames(*skeleton.bones())
            frames[..., [0, 2], :] *= look.girths[:, None, None]
            skinning.append((self._rig.unbinding[look.body] @ frames).astype(np.float32))
        placed = [(_placings(card, times), card.part(times).astype(np.float32)) for card in cards]
        gl, pictures = self._gl, []
        instant, atlas = self._targets(shots.width, shots.height, shots.supersampling)
        tiles = atlas.height // shots.height
        with ExitStack() as textures:
            on_cards = [self._texture(card.picture, textures) for card in cards]
            worn = [
                (self._texture(each.portrait.rgba, textures), self._texture(each.cloth, textures, True))
                for each in looks
            ]
            atlas.clear()
            for index, frame in enumerate(frame_of):
                instant.use()
                instant.clear(alpha=50)
                gl.enable_only(gl.DEPTH_TEST)
                for program in (self._body, self._portrait, self._card):
                    program["view"].write(views[index])  # type: ignore[union-attr]
                for look, matrices, (portrait, cloth) in zip(looks, skinning, worn, strict=True):
                    portrait.use(0)
                    cloth.use(1)
                    if len(looks) > 1 or not index:
                        _set(self._body, look.uniforms | (outfit or {}))
                    self._draw_person(look, matrices[index], scene.first_person)
                for card, texture, ((placing, depths), part) in zip(cards, on_cards, placed, strict=True):
                    texture.use(0)
                    values = {"placing": placing[index], "depth": depths[index], "part": part[index]}
                    _set(self._card, values | {"tint": card.tint, "roundness": card.roundness})
                    self._quad.render()
                atlas.viewport = 0, frame % tiles * shots.height, shots.width, shots.height
                atlas.use()
                gl.enable_only(gl.BLEND)
                gl.blend_func = gl.ONE, gl.ONE
                instant.color_attachments[0].use(0)  # type: ignore[union-attr]
                _set(self._expose, {"share": shares[index], "metre": metre[frame]})
                self._screen.render()
                is_last = index + 1 == len(frame_of)
                if is_last or (frame_of[index + 1] != frame and (frame + 1) % tiles == 0):
                    rows = (frame % tiles + 1) * shots.height
                    pictures.append(np.frombuffer(atlas.read((0, 0, shots.width, rows), 4), np.uint8))
                    atlas.clear()
        return np.concatenate(pictures).reshape(-1, shots.height, shots.width, 4)

    def _draw_person(self, look: Appearance, skinning: Floats, first_person: bool) -> None:
        _set(self._body, {"skinning": skinning})
        self._gl.front_face = "cw" if first_person else "ccw"
        self._gl.enable(self._gl.CULL_FACE)
        self._bodies[look.body].render()
        self._gl.disable(self._gl.CULL_FACE)
        if not first_person:
            _set(self._portrait, {"skinning": skinning, "tint": look.uniforms["tint"]})
            self._portraits[look.uniforms["headless"]].render()

    def _mesh(self, program: moderngl.Program, triangles: Floats, *columns: Floats) -> moderngl.VertexArray:
        packed = np.hstack([each.astype("i4" if each.dtype.kind == "i" else "f4").view("u4") for each in columns])
        return self._gl.vertex_array(
            program,
            [(self._gl.buffer(packed), *_VERTEX)],
            self._gl.buffer(triangles.astype(np.int32)),
            skip_errors=True,
        )

    def _texture(self, picture: Image, owner: ExitStack, repeats: bool = False) -> moderngl.Texture:
        texture = self._gl.texture(picture.shape[1::-1], picture.shape[2], np.ascontiguousarray(picture))
        texture.build_mipmaps()
        texture.repeat_x = texture.repeat_y = repeats
        owner.callback(texture.release)
        return texture

    def _make_targets(self, width: int, height: int, scale: int) -> tuple[moderngl.Framebuffer, moderngl.Framebuffer]:
        gl, size = self._gl, (width * scale, height * scale)
        instant = gl.framebuffer(gl.texture(size, 4, dtype="f4"), gl.depth_renderbuffer(size))
        return instant, gl.framebuffer(gl.texture((width, ATLAS_ROWS // height * height), 4, dtype="f2"))


@cache
def renderer_of(rig: Path, photos: Photos | None) -> Renderer:
    """A process has one OpenGL context."""
    return Renderer(Rig.read(rig), photos)


def _shader(name: str) -> str:
    return resources.files(__package__).joinpath("shaders", name).read_text()


def _set(program: Any, values: Uniforms) -> None:
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            program[name].write(value.astype(np.float32, "C", copy=False))
        else:
            program[name].value = value


def _instants(scene: RiggedScene, shots: Shots) -> tuple[Sequence[int], Floats, Floats, Sequence[float]]:
    """Each frame is the mean of enough instants to blur its fastest hand. For each: its frame, time, view and share."""
    half = shots.exposure_seconds / 2
    ends = scene.hands([person.at(np.concatenate([shots.times - half, shots.times + half])) for person in scene.people])
    opened, closed = np.split(ends.landmarks[:, :, 8, :2], 2)
    near = np.abs(opened - shots.windows[:, None, :2]).max(axis=-1) < shots.windows[:, 2:3] * 1.3
    smear = (np.linalg.norm(closed - opened, axis=-1) * near).max(axis=1) / shots.windows[:, 2] * shots.height
    counts = np.clip(np.ceil(smear / BLUR_STEP_PIXELS), 3 - shots.supersampling, MOST_INSTANTS).astype(int)
    frame_of = np.repeat(np.arange(len(counts)), counts)
    along = (np.arange(len(frame_of)) - (counts.cumsum() - counts)[frame_of] + 0.5) / counts[frame_of] - 0.5
    x, y, height, roll = shots.windows[frame_of].T
    turn = np.exp(-1j * roll) * 2 / height
    # Instants are also a little apart in the picture, which smooths its edges.
    shift = -turn * (x + 1j * y) + along * (1 + 1j) * 2 / (shots.height * shots.supersampling)
    views = np.zeros((len(frame_of), 3, 3), np.float32)
    for row, values in enumerate((turn, 1j * turn, shift)):
        views[:, row, 0], views[:, row, 1] = values.real * shots.height / shots.width, values.imag
    return frame_of.tolist(), shots.times[frame_of] + along * 2 * half, views, (1 / counts[frame_of]).tolist()


def _placings(card: Card, times: Floats) -> tuple[Floats, list[float]]:
    x, y, angle, depth = card.place(times).T
    turn, placings = np.exp(1j * angle), np.zeros((len(times), 3, 3), np.float32)
    for row, values in enumerate((turn * card.half_size[0], 1j * turn * card.half_size[1], x + 1j * y)):
        placings[:, row, 0], placings[:, row, 1] = values.real, values.imag
    return placings, depth.tolist()


def _held(hands: Hands, holding: Floats, picture: Image, scene: RiggedScene) -> list[Card]:
    """A cup, a phone or a bottle, between the palm and the fingers."""
    cards, rng = [], scene.rng(1)
    for hand in np.flatnonzero(holding.any(axis=0)):
        thumb, along, out = hands.axes[:, hand].transpose(1, 0, 2)
        grip = 0.45 * along + 0.35 * out + rng.uniform(0, 0.4) * thumb
        middle = hands.centre[:, hand] + grip[:, :2] * hands.size[:, hand, None] + 9 * ~holding[:, hand, None]
        place = np.column_stack([middle, np.arctan2(thumb[:, 1], thumb[:, 0]), hands.depth[:, hand] + 0.1 * grip[:, 2]])
        size = np.median(hands.size[:, hand]) * rng.uniform((0.45, 0.25), (1.1, 0.45))
        part = fixed(*rng.random(2), *[rng.scale(0.01, 0.2)] * 2)
        cards.append(Card(picture, size, lambda _, rows=place: rows, part, any_colour(rng) * 1.7, 0.8))  # type: ignore[misc]
    return cards


def _portrait_mesh(in_front: bool) -> tuple[Floats, ...]:
    """A sheet that follows the head and the chest. In front it bulges as a face does. Behind, it gives the hair."""
    count, (left, top, width, height) = 17, PORTRAIT_AREA
    y, x = np.mgrid[top : top + height : count * 1j, left : left + width : count * 1j].reshape(2, -1)
    on_head = np.clip((-0.03 - y) / 0.08, 0, 1) * np.clip(1.6 - np.abs(x) / 0.13, 0, 1)
    face = np.sqrt(np.clip(1 - (x / 0.11) ** 2 - ((y + 0.19) / 0.16) ** 2, 0, 1))
    z = 0.03 + 0.08 * face + 0.9 * np.clip(y + 0.08, 0, 0.09) * np.cos(x * 5) if in_front else 0 * x - 0.01
    corners = (np.arange(count - 1)[:, None] * count + np.arange(count - 1)).ravel()
    triangles = corners[:, None] + np.array([0, 1, count, 1, count + 1, count])
    zeros, bones = np.zeros((len(x), 4)), np.tile([HEAD, CHEST, 0, 0], (len(x), 1))
    weights = np.column_stack([on_head, 1 - on_head, zeros[:, :2]])
    return triangles, np.column_stack([x, y, z]), zeros[:, :3], bones, weights, zeros
