"""`livegate spectrum`, `encoder` and `scorer`."""

from importlib import import_module

import click

from livegate_services.cli.output import model_option


def _worker(name: str, summary: str) -> click.Command:
    @click.command(name, help=f"{summary} Start more copies to scale.")
    @model_option
    def command(model: str | None) -> None:
        from livegate.settings import load_settings
        from livegate_services.service import Service, run_service

        settings = load_settings()
        settings = settings.model_copy(update={"model": model or settings.model})

        def build() -> Service:
            from livegate.stream.kafka import KafkaTransport

            transport = KafkaTransport(settings.kafka, settings.timing)
            worker: Service = import_module(f"livegate_services.{name}").build(settings, transport)
            return worker

        run_service(name, settings, build)

    return command


spectrum = _worker("spectrum", "Decode frames, follow the face, and publish spectrum frames and face crops.")
encoder = _worker("encoder", "Turn an attempt's spectra and crops into its encoding.")
scorer = _worker("scorer", "Score encodings and publish decisions.")
