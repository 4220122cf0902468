"""`livegate gateway`."""

import click


@click.command()
def gateway() -> None:
    """Read the cameras in the settings, and answer claims with their frames.

    Cameras that are added to the settings file, changed or removed take effect without a restart.
    """
    from livegate.settings import load_settings
    from livegate_services.service import Service, run_service

    settings = load_settings()

    def build() -> Service:
        from livegate.stream.kafka import KafkaTransport
        from livegate_services.gateway import build

        return build(settings, KafkaTransport(settings.kafka, settings.timing))

    run_service("gateway", settings, build)
