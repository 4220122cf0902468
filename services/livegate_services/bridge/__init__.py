"""The bridge: claims and decisions over HTTP, webhooks and MQTT."""

from typing import TYPE_CHECKING

from livegate.settings import Settings
from livegate.stream.transport import Transport

if TYPE_CHECKING:
    from livegate_services.bridge.service import Bridge


def build(settings: Settings, transport: Transport, embedded: bool = False) -> "Bridge":
    """The port is taken from here on. `embedded` says that the other services run in this process."""
    from livegate_services.bridge.service import Bridge

    return Bridge(settings, transport, embedded)
