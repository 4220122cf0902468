"""Piloting a site: the operator's page, history, the audit log, captures and calibrations."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from fastapi import APIRouter

from livegate.api import Livegate
from livegate.errors import LivegateError
from livegate.pipeline.camera_health import CameraHealth
from livegate.pipeline.decisions import Decision
from livegate.store.files import digest
from livegate.stream.transport import Transport
from livegate_services.bridge.crew import Crew
from livegate_services.bridge.pilot import page
from livegate_services.bridge.pilot.calibrating import Calibrator
from livegate_services.bridge.pilot.cameras import Cameras
from livegate_services.bridge.pilot.capturing import Capturer
from livegate_services.bridge.pilot.recorder import Recorder
from livegate_services.bridge.pilot.records import Records
from livegate_services.bridge.pilot.routes import cameras as camera_routes
from livegate_services.bridge.pilot.routes import captures as capture_routes
from livegate_services.bridge.pilot.routes import enrolment as enrolment_routes
from livegate_services.bridge.pilot.routes import history as history_routes
from livegate_services.bridge.pilot.upkeep import Upkeep, enrolment_event

log = logging.getLogger(__name__)

_JUST_NOW = 300  # seconds


class Pilot:
    """The bridge's one handle on all of this. It starts, and the doors work, even while the database is down."""

    def __init__(self, gate: Livegate, transport: Transport, cameras: Callable[[], list[CameraHealth]]) -> None:
        self._gate, self._transport = gate, transport
        self.records = records = Records(gate.settings)
        self._cameras = Cameras(gate, records.database, cameras)
        self._calibrator = Calibrator(gate, records, self._cameras)
        self._capturer = Capturer(records.captures, self._cameras, transport, gate.settings.timing)
        self._recorder = Recorder(records.history, transport, self._capturer.tell)
        self._running = ExitStack()

    def start(self) -> None:
        upkeep = Upkeep(self._gate.store, self.records)
        jobs = {
            "history": self._recorder.write,
            "catch-up": self._recorder.catch_up,
            "capture": self._capturer.run,
            "erasure": upkeep.erase,
            "expiry": upkeep.expire,
            "audit": upkeep.audit,
        }
        self._running.enter_context(Crew(jobs))

    def close(self) -> None:
        self._calibrator.close()
        self._running.close()
        self.records.database.close()

    def router(self, operator: Callable[..., Any]) -> APIRouter:
        """`operator` is the dependency that admits a token with every right, and gives its name."""
        routes = APIRouter()
        for part in (
            history_routes.router(self.records, operator),
            camera_routes.router(self._cameras, self._calibrator, operator),
            enrolment_routes.router(self._gate, self._transport, self._cameras, self.enrolled, operator),
            capture_routes.router(self.records, operator),
            page.router(),
        ):
            routes.include_router(part)
        return routes

    def decided(self, decision: Decision) -> None:
        """Never blocks."""
        self._recorder.tell(decision)

    def enrolled(self, client: str, actor: str) -> None:
        try:
            if head := self._gate.store.clients.get(client):
                self.records.audit.record(enrolment_event(head, actor))
        except LivegateError as problem:
            log.warning("the audit log will not say that %r made an enrolment: %s", actor, problem)

    def forgotten(self, client: str, actor: str) -> None:
        """Erases at once what every bridge would erase within seconds."""
        try:
            notes = self._gate.store.clients.erasures(time.time() - _JUST_NOW)
            self.records.erase([note for note in notes if note[1] == digest(client)][-1:], actor)
        except LivegateError as problem:
            log.warning("history and captures will be erased when they can be reached: %s", problem)
