"""The cameras, and how the gateway reads them."""

from livegate.validation import Section


class GatewaySettings(Section):
    pass
