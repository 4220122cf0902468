"""Each camera's policy, every calibration that was ever made, and a note of each change."""

import secrets
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from livegate.errors import LivegateError
from livegate.models.calibration import Calibration, CameraChange, CameraPolicy, CameraSetup
from livegate.store.files import Files, digest
from livegate.validation import validated

STAMP = "cameras"
COMMAND_LINE = "command line"
MOST_CAPTURE_HOURS = 7 * 24
_CURRENT, _CHANGES = "current.json", "camera-changes"


@dataclass(frozen=True)
class CameraBook:
    """All the policies, and the calibrations in force, as they were at one moment."""

    policies: dict[str, CameraPolicy] = field(default_factory=dict)
    in_force: dict[tuple[str, str], Calibration] = field(default_factory=dict)

    def policy(self, camera: str) -> CameraPolicy:
        return self.policies.get(camera) or CameraPolicy.model_construct(camera=camera)

    def setup(self, camera: str) -> CameraSetup:
        return _setup(self.policy(camera), lambda scope, target: self.in_force.get((scope, target)))


class CameraShelf:
    def __init__(self, files: Files) -> None:
        self._files = files

    def policy(self, camera: str) -> CameraPolicy:
        return self._files.read_json(f"cameras/{digest(camera)}.json", CameraPolicy) or CameraPolicy(camera=camera)

    def policies(self) -> Iterator[CameraPolicy]:
        for name in self._files.names("cameras"):
            if policy := self._files.read_json(f"cameras/{name}", CameraPolicy):
                yield policy

    def set_policy(self, policy: CameraPolicy, actor: str = COMMAND_LINE) -> None:
        for action, detail in _differences(self.policy(policy.camera), policy):
            self._note(actor, action, policy.camera, detail)
        self._files.write(f"cameras/{digest(policy.camera)}.json", policy)
        self._files.touch(STAMP)

    def change_policy(
        self,
        camera: str,
        enforced: bool | None = None,
        group: str | None = None,
        capture_hours: float | None = None,
        actor: str = COMMAND_LINE,
    ) -> CameraPolicy:
        """None leaves a part as it is. An empty group is no group, and 0 hours ends capture."""
        old, now = self.policy(camera), datetime.now(UTC)
        values = old.model_dump()
        if enforced is not None:
            values["enforced"] = enforced
        if group is not None:
            values["group"] = group.strip() or None
        if capture_hours is not None:
            if not 0 <= capture_hours <= MOST_CAPTURE_HOURS:
                raise LivegateError(f"capture can be switched on for 0 to {MOST_CAPTURE_HOURS} hours at a time")
            start = old.capture_from if old.captures_at(now) else now
            values["capture_from"] = start if capture_hours else None
            values["capture_until"] = now + timedelta(hours=capture_hours) if capture_hours else None
        policy = validated(CameraPolicy, values, "the camera's policy", LivegateError)
        self.set_policy(policy, actor)
        return policy

    def calibration(self, scope: str, target: str = "all") -> Calibration | None:
        """The one in force."""
        return self._files.read_json(f"{_folder(scope, target)}/{_CURRENT}", Calibration)

    def calibrations(self) -> Iterator[Calibration]:
        """All of them, whether in force or not."""
        for folder in self._files.names("calibrations"):
            for name in self._files.names(f"calibrations/{folder}"):
                if name != _CURRENT and (found := self._files.read_json(f"calibrations/{folder}/{name}", Calibration)):
                    yield found

    def numbered_calibration(self, scope: str, target: str, number: int) -> Calibration | None:
        return self._files.read_json(f"{_folder(scope, target)}/{number:06}.json", Calibration)

    def add_calibration(self, calibration: Calibration, actor: str = COMMAND_LINE) -> Calibration:
        """Keep it under the next number, without putting it in force."""
        folder = _folder(calibration.scope, calibration.target)
        numbers = [int(name[:-5]) for name in self._files.names(folder) if name[:-5].isdigit()]
        numbered = calibration.model_copy(update={"number": max(numbers, default=0) + 1})
        self._note(actor, "calibration_made", numbered.name, _summary(numbered))
        self._files.write(f"{folder}/{numbered.number:06}.json", numbered)
        self._files.touch(STAMP)
        return numbered

    def apply_calibration(self, calibration: Calibration, actor: str = COMMAND_LINE) -> None:
        self._note(actor, "calibration_applied", calibration.name, _summary(calibration))
        self._files.write(f"{_folder(calibration.scope, calibration.target)}/{_CURRENT}", calibration)
        self._files.touch(STAMP)

    def withdraw_calibration(self, scope: str, target: str = "all", actor: str = COMMAND_LINE) -> None:
        if self._files.read(current := f"{_folder(scope, target)}/{_CURRENT}") is not None:
            self._note(actor, "calibration_withdrawn", f"{scope}:{target}")
            self._files.delete(current)
        self._files.touch(STAMP)

    def setup(self, camera: str) -> CameraSetup:
        return _setup(self.policy(camera), self.calibration)

    def book(self) -> CameraBook:
        folders = self._files.names("calibrations")
        in_force = (self._files.read_json(f"calibrations/{folder}/{_CURRENT}", Calibration) for folder in folders)
        return CameraBook(
            {policy.camera: policy for policy in self.policies()},
            {(each.scope, each.target): each for each in in_force if each},
        )

    def changes(self, known: Container[str] = ()) -> dict[str, CameraChange]:
        """By a name that is each one's own, leaving out the names in `known`."""
        names = (name for name in self._files.names(_CHANGES) if name not in known)
        return {name: change for name in names if (change := self._files.read_json(f"{_CHANGES}/{name}", CameraChange))}

    def expire_changes(self, before: float) -> None:
        for name in self._files.names(_CHANGES):
            if (seconds := name.partition(".")[0]).isdecimal() and int(seconds) < before:
                self._files.delete(f"{_CHANGES}/{name}")

    def _note(self, actor: str, action: str, subject: str, detail: str | None = None) -> None:
        """Comes before the change, so that none is made without a note."""
        change = CameraChange(at=datetime.now(UTC), actor=actor, action=action, subject=subject, detail=detail)
        self._files.write(f"{_CHANGES}/{change.at.timestamp():.6f}-{secrets.token_hex(4)}.json", change)


def _setup(policy: CameraPolicy, in_force: Callable[[str, str], Calibration | None]) -> CameraSetup:
    scopes = ("camera", policy.camera), ("group", policy.group), ("site", "all")
    found = (in_force(scope, target) for scope, target in scopes if target)
    return CameraSetup(policy.enforced, next(filter(None, found), None))


def _differences(old: CameraPolicy, new: CameraPolicy) -> Iterator[tuple[str, str | None]]:
    if new.enforced != old.enforced:
        yield "camera_enforced" if new.enforced else "camera_observed", None
    if new.group != old.group:
        yield "group_changed", new.group
    if new.capture_until and new.capture_until != old.capture_until:
        yield "capture_started", f"until {new.capture_until.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    elif new.capture_until != old.capture_until:
        yield "capture_stopped", None


def _summary(calibration: Calibration) -> str:
    return f"threshold {calibration.threshold:.3f} for model {calibration.model}"


def _folder(scope: str, target: str) -> str:
    return f"calibrations/{digest(f'{scope}:{target}')}"
