"""The studio's routes."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from fastapi import Body, Depends, FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from handflow.datasets.clips import Clip
from handflow.errors import HandflowError
from handflow.evaluation.previews import animation, small_frames, template_picture
from handflow.extras import need
from handflow.files import draft_of
from handflow.runtime.model import Model, load
from handflow.runtime.model_file import read_model_file
from handflow.simulate.given_paths import read_paths
from handflow.studio import bindings
from handflow.studio.guard import PROTOCOL, UPLOADS, Guard
from handflow.studio.live import Session
from handflow.studio.project import Project, Take
from handflow.studio.teacher import Teacher
from handflow.terms import BUILT_IN_MODELS, TemplateKind

PAGE = Path(__file__).with_name("page")
LARGEST_UPLOAD_MB = 500
OWN_MODEL = "mine"

Field = Annotated[str, Body(embed=True)]
Named = Annotated[Take, Depends()]


class SketchForm(pydantic.BaseModel):
    gesture: str
    points: list[tuple[pydantic.FiniteFloat, pydantic.FiniteFloat]] = pydantic.Field(max_length=5000)


def create_app(project: Project, token: str, port: int) -> FastAPI:
    teacher = Teacher()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        teacher.cancel()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, token=token, port=port)
    # The Windows registry may give other types, and a browser then refuses the page's files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.exception_handler(HandflowError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    def model_path(name: str) -> str | Path:
        if name not in (*BUILT_IN_MODELS, OWN_MODEL):
            raise HandflowError(f"There is no model {name}.")
        return project.model if name == OWN_MODEL else name

    def load_model(name: str) -> Model:
        return load(model_path(name))

    @app.get("/")
    def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/api/project")
    def describe() -> dict[str, Any]:
        models, faults = {}, {}
        for name in (*[OWN_MODEL] * project.model.exists(), *BUILT_IN_MODELS):
            try:
                manifest = read_model_file(model_path(name)).manifest
                models[name] = {
                    "gestures": manifest.labels[1:],
                    "paths": {k: v[0] for k, v in manifest.paths.items() if v},
                }
            except HandflowError as error:
                faults["model"] = str(error)
        try:
            need("train")
        except HandflowError as error:
            faults["teach"] = str(error)
        limits = {"upload_mb": LARGEST_UPLOAD_MB}
        return {"folder": str(project.folder), "takes": project.takes(), "models": models, "faults": faults} | limits

    @app.websocket("/api/live")
    async def live(socket: WebSocket) -> None:
        await socket.accept(PROTOCOL)
        with suppress(WebSocketDisconnect):
            await Session(socket, project, load_model).run()

    @app.post("/api/gestures")
    def add_gesture(name: Field) -> str:
        return project.gesture_folder(name).name

    @app.delete("/api/gestures")
    def forget_gesture(name: Field) -> None:
        project.forget(name)

    @app.post(UPLOADS)
    async def upload(request: Request, gesture: str, mirrored: bool = False) -> Take:
        too_large = HandflowError(f"The file is larger than the limit of {LARGEST_UPLOAD_MB} MB.")
        if int(request.headers.get("content-length", 0)) > LARGEST_UPLOAD_MB * 10**6:
            raise too_large
        with draft_of(project.folder / ".upload") as path:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    if file.tell() + file.write(chunk) > LARGEST_UPLOAD_MB * 10**6:
                        raise too_large
            try:
                return await asyncio.to_thread(project.add_file, gesture, path, mirrored)
            except HandflowError as error:
                raise HandflowError(str(error).replace(f"{path}:", "It")) from error

    @app.post("/api/sketches")
    def add_sketch(form: SketchForm) -> Take:
        return project.add_sketch(form.gesture, form.points)

    @app.get("/api/take/path")
    def sketch_points(take: Named) -> list[list[float]]:
        points: list[list[float]] = read_paths(project.path_of(take), take.gesture)[0].points.tolist()
        return points

    @app.get("/api/take/{picture}")
    def preview(picture: Literal["film", "template"], take: Named) -> Response:
        frames = small_frames(Clip(project.path_of(take), take.gesture))
        return Response(
            animation(frames) if picture == "film" else template_picture(frames, TemplateKind.OFMT),
            media_type="image/webp",
        )

    @app.post("/api/take/relabel")
    def relabel(take: Named, to: Field) -> Take:
        return project.relabel(take, to)

    @app.post("/api/take/remove")
    def remove(take: Named) -> str:
        return project.remove(take)

    @app.post("/api/take/restore")
    def restore(ticket: Field) -> Take:
        return project.restore(ticket)

    @app.post("/api/teaching")
    def teach(base: Annotated[Literal["commands", "shapes", "digits", ""], Body(embed=True)]) -> None:
        teacher.start(project.folder, project.model, base)

    @app.get("/api/teaching")
    def teaching() -> dict[str, Any]:
        return teacher.status

    @app.delete("/api/teaching")
    def cancel() -> None:
        teacher.cancel()

    @app.get("/api/actions")
    def actions() -> dict[str, Any]:
        return bindings.read_forms(project.actions)

    @app.put("/api/actions/binding")
    def save_binding(form: bindings.BindingForm) -> None:
        bindings.save_binding(project.actions, form)

    @app.put("/api/actions/settings")
    def save_settings(form: bindings.SettingsForm) -> None:
        bindings.save_settings(project.actions, form)

    @app.post("/api/actions/test")
    def try_binding(gesture: Field) -> list[str]:
        return bindings.try_binding(project.actions, gesture)

    @app.get("/api/download/{which}")
    def download(which: Literal["model", "actions"]) -> Response:
        return Response(
            (project.model if which == "model" else project.actions).read_bytes(), media_type="application/octet-stream"
        )

    return app
