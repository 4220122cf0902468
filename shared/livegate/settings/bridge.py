"""The HTTP API, webhooks, MQTT and history."""

from livegate.validation import Section


class BridgeSettings(Section):
    pass
