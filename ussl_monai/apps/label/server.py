"""MONAI Label's endpoints for the labelling loop, and no others, on the loopback interface."""

import asyncio
import json
import logging
import signal
import socket
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from filelock import FileLock, Timeout
from monailabel.config import settings
from monailabel.endpoints import activelearning, datastore, infer, info
from monailabel.interfaces.exception import MONAILabelException
from monailabel.interfaces.utils.app import apps

from ussl_monai.apps.label.app import LabelApp
from ussl_monai.apps.label.project import Project
from ussl_monai.engines import keep_freed_memory
from ussl_monai.io import InputError
from ussl_monai.io.errors import short_message
from ussl_monai.io.usable import UnusableClipError

HOST = "127.0.0.1"

logger = logging.getLogger(__name__)


def serve(project: Project, port: int) -> None:
    """Until interrupted."""
    logging.basicConfig(format="%(message)s", stream=sys.stdout)
    logging.getLogger(__package__).setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        project.store.root.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(project.store.root / ".lock", timeout=0))
            listener = stack.enter_context(socket.create_server((HOST, port)))
        except Timeout:
            raise InputError(f"Another server is using {project.bundle}. Use that one, or stop it.") from None
        except OSError as error:
            raise InputError(f"Port {port} cannot be used ({error.strerror}). Name another --port.") from None
        # MONAI Label leaves the upload of a refused request behind.
        tempfile.tempdir = stack.enter_context(tempfile.TemporaryDirectory(prefix="ussl-label-"))
        app = _register(project)
        stack.callback(app.sampler.ranking.stop)
        stack.callback(app.training.stop)
        keep_freed_memory()
        if project.model.file.exists():
            project.model.get()
        for warning in project.warnings():
            logger.warning("%s", warning)
        status, address = app.datastore().status(), f"http://{HOST}:{listener.getsockname()[1]}"
        logger.info("%(total)d clips, of which %(completed)d are labelled.", status)
        logger.info("In Slicer's MONAI Label module, connect to %s (Ctrl-C stops the server).", address)
        config = uvicorn.Config(_endpoints(app), log_level="warning", ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _register(project: Project) -> LabelApp:
    """The endpoints look their app up by these two settings."""
    settings.MONAI_LABEL_APP_DIR = str(project.bundle)
    settings.MONAI_LABEL_STUDIES = str(project.studies.root)
    settings.MONAI_LABEL_SESSIONS = settings.MONAI_LABEL_AUTO_UPDATE_SCORING = False
    app = apps[settings.MONAI_LABEL_APP_DIR + settings.MONAI_LABEL_STUDIES] = LabelApp(project)
    return app


def _endpoints(app: LabelApp) -> FastAPI:
    api = FastAPI(openapi_url=None)
    for router in (info.router, activelearning.router, datastore.router, infer.router, _training(app)):
        api.include_router(router)
    api.add_api_route("/session/", app.sessions, methods=["PUT"], response_model=None)
    api.middleware("http")(_guard)
    return api


def _training(app: LabelApp) -> APIRouter:
    """Asynchronous, like MONAI Label's endpoints, so that requests take turns."""
    router, training = APIRouter(prefix="/train"), app.training

    @router.get("/")
    async def status(all: bool = False, check_if_running: bool = False) -> Any:
        if not training.tasks or (check_if_running and not training.running):
            raise HTTPException(404, "No training is running.")
        return training.tasks if all else training.tasks[-1]

    @router.post("/")
    @router.post("/{model}")
    async def start(params: dict | None = None, model: str = app.name, run_sync: bool = False) -> Any:
        task = app.train((params or {}) | {"model": model})
        if run_sync:
            await asyncio.to_thread(training.wait)
        return task

    @router.delete("/")
    async def stop() -> Any:
        return training.stop()

    return router


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    """Any web page can send requests to the loopback interface, or point its own name there."""
    headers = request.headers
    from_page = "origin" in headers or headers.get("sec-fetch-site", "none") != "none"
    if from_page or headers.get("host", "").partition(":")[0].lower() not in (HOST, "localhost"):
        return JSONResponse({"detail": f"This server answers no web pages, and only as {HOST}."}, 403)
    try:
        return await proceed(request)
    except MONAILabelException as error:
        message, code = error.msg, 400
    except json.JSONDecodeError as error:
        message, code = f"The request's params are not JSON: {error}", 400
    except (InputError, UnusableClipError) as error:
        message, code = str(error), 400
    except Exception as error:
        if not (known := short_message(error)):
            logger.exception("%s failed", request.url.path)
        message, code = known or f"Error: {error!r}. The server's terminal has the details.", 500
    return Response(json.dumps({"detail": message}), code, media_type="application/json")
