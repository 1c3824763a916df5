"""The studio's routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from fastapi import Body, Depends, FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse

from handflow.errors import HandflowError
from handflow.extras import need
from handflow.files import draft_of
from handflow.runtime.model import Model, load
from handflow.runtime.model_file import read_model_file
from handflow.simulate.given_paths import read_paths
from handflow.studio import bindings, previews
from handflow.studio.door import Door
from handflow.studio.guard import PROTOCOL, UPLOADS, Guard
from handflow.studio.live import Session
from handflow.studio.page_files import PAGE, page_files
from handflow.studio.project import Project, SceneSequence, revision_of
from handflow.studio.teacher import Teacher
from handflow.studio.wording import for_page
from handflow.terms import BUILT_IN_MODELS

LARGEST_UPLOAD_MB = 500
OWN_MODEL = "mine"

Field = Annotated[str, Body(embed=True)]
Seconds = Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]
Named = Annotated[SceneSequence, Depends()]


class SketchForm(pydantic.BaseModel):
    gesture: str
    points: list[tuple[pydantic.FiniteFloat, pydantic.FiniteFloat]] = pydantic.Field(max_length=5000)


class TrimForm(pydantic.BaseModel):
    start: Seconds
    end: Seconds


def create_app(project: Project, token: str, port: int, door: Door) -> FastAPI:
    teacher = Teacher()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        teacher.cancel()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, token=token, port=port)
    app.mount("/page", page_files())

    @app.exception_handler(HandflowError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": for_page(error, project.folder)}, 400)

    def model_path(name: str) -> str | Path:
        if name not in (*BUILT_IN_MODELS, OWN_MODEL):
            raise HandflowError(f"There is no model {name}.")
        return project.model if name == OWN_MODEL else name

    def load_model(name: str) -> Model:
        return load(model_path(name))

    @app.get("/")
    def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/open/{ticket}")
    async def enter(request: Request) -> Response:
        admitted = door.admits(request.url.path, request.scope["client"], request.scope["server"])
        return RedirectResponse(f"/#{token}" if admitted else "/", 303)

    @app.get("/api/revision")
    def revision() -> str:
        """The page asks often, to follow other tabs and editors."""
        return f"{project.revision()} {teacher.status['state']}"

    @app.get("/api/project")
    def describe() -> dict[str, Any]:
        about: dict[str, Any] = {"revision": revision(), "model_revision": revision_of(project.model)}
        models, faults = {}, {}
        for name in (*[OWN_MODEL] * project.model.exists(), *BUILT_IN_MODELS):
            try:
                file = read_model_file(model_path(name))
                models[name] = {
                    "gestures": file.labels[1:],
                    "paths": {k: v[0] for each in file.models for k, v in each.manifest.paths.items() if v},
                }
            except HandflowError as error:
                faults["model"] = for_page(error, project.folder)
        try:
            need("train")
        except HandflowError as error:
            faults["teach"] = str(error)
        about |= {"folder": str(project.folder.absolute()), "upload_mb": LARGEST_UPLOAD_MB, "acting": []}
        with suppress(HandflowError):  # Act says what is wrong with the file.
            about["acting"] = bindings.gestures_in(project.actions)
        return about | {"takes": project.takes(), "models": models, "faults": faults}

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
    async def upload(request: Request, gesture: str, mirrored: bool = False, name: str = "The file") -> SceneSequence:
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
                raise HandflowError(str(error).replace(str(path), name)) from error

    @app.post("/api/sketches")
    def add_sketch(form: SketchForm) -> SceneSequence:
        return project.add_sketch(form.gesture, form.points)

    @app.get("/api/take/path")
    def sketch_points(take: Named) -> list[list[float]]:
        points: list[list[float]] = read_paths(project.path_of(take), take.gesture)[0].points.tolist()
        return points

    @app.get("/api/take/film")
    def film(take: Named) -> Response:
        return Response(previews.film(project.path_of(take)), media_type="image/webp")

    @app.get("/api/take/template")
    def template(take: Named) -> Response:
        return Response(previews.template(project.path_of(take)), media_type="image/webp")

    @app.get("/api/take/still")
    def still(take: Named, seconds: Seconds) -> Response:
        return Response(previews.still(project.path_of(take), seconds), media_type="image/jpeg")

    @app.get("/api/take/length")
    def length(take: Named) -> float:
        return previews.length_seconds(project.path_of(take))

    @app.post("/api/take/trim")
    def trim(take: Named, span: TrimForm) -> dict[str, SceneSequence | str]:
        trimmed, ticket = project.trim(take, span.start, span.end)
        return {"take": trimmed, "ticket": ticket}

    @app.post("/api/take/relabel")
    def relabel(take: Named, to: Field) -> SceneSequence:
        return project.relabel(take, to)

    @app.post("/api/take/remove")
    def remove(take: Named) -> str:
        return project.remove(take)

    @app.post("/api/take/restore")
    def restore(ticket: Field) -> SceneSequence:
        return project.restore(ticket)

    @app.post("/api/teaching")
    def teach(base: Field) -> None:
        if base not in (*BUILT_IN_MODELS, ""):
            raise HandflowError(f"There is no built-in model {base}.")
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

    @app.get("/api/actions/check")
    def check_actions(model: str) -> None:
        bindings.check_fit(project.actions, read_model_file(model_path(model)).labels[1:])

    @app.put("/api/actions/binding")
    def save_binding(form: bindings.BindingForm) -> None:
        bindings.save_binding(project.actions, form)

    @app.put("/api/actions/settings")
    def save_settings(form: bindings.SettingsForm) -> None:
        bindings.save_settings(project.actions, form)

    @app.post("/api/actions/test")
    def try_binding(gesture: Field) -> Response:
        try:
            return JSONResponse(bindings.try_binding(project.actions, gesture))
        except HandflowError as error:  # It may quote a command, whose words must stay as they are.
            return JSONResponse({"detail": str(error)}, 400)

    @app.get("/api/download/{which}")
    def download(which: Literal["model", "actions"]) -> Response:
        return Response(
            (project.model if which == "model" else project.actions).read_bytes(), media_type="application/octet-stream"
        )

    return app
