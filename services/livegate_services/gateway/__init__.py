"""The gateway: cameras and claims in, frame records out."""

from collections.abc import Mapping

from livegate.settings import Settings, settings_file
from livegate.settings.gateway import CameraSettings
from livegate.stream.transport import Transport
from livegate_services.gateway.fleet import Gateway
from livegate_services.gateway.reloading import CameraFile


def build(settings: Settings, transport: Transport, cameras: Mapping[str, CameraSettings] | None = None) -> Gateway:
    """Without `cameras`, those of the settings, and again whenever the settings file changes."""
    if cameras is not None:
        return Gateway(settings, transport, cameras, None)
    file = settings_file()
    return Gateway(settings, transport, settings.gateway.cameras, CameraFile(file) if file else None)
