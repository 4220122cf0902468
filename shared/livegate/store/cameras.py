"""Each camera's policy, and every calibration that was ever made."""

from collections.abc import Iterator

from livegate.models.calibration import Calibration, CameraPolicy, CameraSetup
from livegate.store.files import Files, digest

STAMP = "cameras"
_CURRENT = "current.json"


class CameraShelf:
    def __init__(self, files: Files) -> None:
        self._files = files

    def policy(self, camera: str) -> CameraPolicy:
        return self._files.read_json(f"cameras/{digest(camera)}.json", CameraPolicy) or CameraPolicy(camera=camera)

    def policies(self) -> Iterator[CameraPolicy]:
        for name in self._files.names("cameras"):
            if policy := self._files.read_json(f"cameras/{name}", CameraPolicy):
                yield policy

    def set_policy(self, policy: CameraPolicy) -> None:
        self._files.write(f"cameras/{digest(policy.camera)}.json", policy)
        self._files.touch(STAMP)

    def calibration(self, scope: str, target: str = "all") -> Calibration | None:
        """The one in force."""
        return self._files.read_json(f"{_folder(scope, target)}/{_CURRENT}", Calibration)

    def calibrations(self) -> Iterator[Calibration]:
        """All of them, whether in force or not."""
        for folder in self._files.names("calibrations"):
            for name in self._files.names(f"calibrations/{folder}"):
                if name != _CURRENT and (found := self._files.read_json(f"calibrations/{folder}/{name}", Calibration)):
                    yield found

    def add_calibration(self, calibration: Calibration) -> Calibration:
        """Keep it under the next number, without putting it in force."""
        folder = _folder(calibration.scope, calibration.target)
        numbers = [int(name[:-5]) for name in self._files.names(folder) if name[:-5].isdigit()]
        numbered = calibration.model_copy(update={"number": max(numbers, default=0) + 1})
        self._files.write(f"{folder}/{numbered.number:06}.json", numbered)
        return numbered

    def apply_calibration(self, calibration: Calibration) -> None:
        self._files.write(f"{_folder(calibration.scope, calibration.target)}/{_CURRENT}", calibration)
        self._files.touch(STAMP)

    def withdraw_calibration(self, scope: str, target: str = "all") -> None:
        self._files.delete(f"{_folder(scope, target)}/{_CURRENT}")
        self._files.touch(STAMP)

    def setup(self, camera: str) -> CameraSetup:
        policy = self.policy(camera)
        scopes = ("camera", camera), ("group", policy.group), ("site", "all")
        found = (self.calibration(scope, target) for scope, target in scopes if target)
        return CameraSetup(policy.enforced, next(filter(None, found), None))


def _folder(scope: str, target: str) -> str:
    return f"calibrations/{digest(f'{scope}:{target}')}"
