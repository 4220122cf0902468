"""The demo's cameras."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import SecretStr

from livegate.errors import LivegateError
from livegate.settings.gateway import CameraSettings
from livegate_services.demo.footage import SCENES

_HEADING = "# Demo cameras, written by `livegate demo --write`. All their footage is generated.\n"


def generated(folder: Path) -> dict[str, CameraSettings]:
    """Writes their clips, and a settings file that lists them."""
    folder, cameras = folder.resolve(), {}
    settings = folder / "livegate.toml"
    try:
        if settings.exists() and not settings.read_bytes().startswith(_HEADING.encode()):
            raise LivegateError(f"{settings} is not the demo's, and would be overwritten; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for name, scene in SCENES.items():
            scene.write(clip := folder / f"{name}.mp4")
            cameras[name] = CameraSettings(
                url=SecretStr(str(clip)),
                mode="claims" if scene.arrival is None else "continuous",
                description=scene.description,
            )
        settings.write_text(_HEADING + "".join(map(_table, cameras.items())), encoding="utf-8")
    except OSError as problem:
        raise LivegateError(f"cannot write to {folder}: {problem.strerror}") from None
    return cameras


def from_files(files: Iterable[Path]) -> dict[str, CameraSettings]:
    return {
        f"file-{number}": CameraSettings(
            url=SecretStr(str(file.resolve())), mode="continuous", description=f"{file.name[:250]}, played in a loop."
        )
        for number, file in enumerate(files, 1)
    }


def _table(entry: tuple[str, CameraSettings]) -> str:
    name, camera = entry
    values = {"url": camera.address, "mode": camera.mode, "description": camera.description}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return f"\n[gateway.cameras.{name}]\n" + "".join(lines)
