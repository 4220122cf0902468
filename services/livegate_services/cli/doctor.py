"""`livegate doctor`."""

import json
import sys

import click

from livegate_services.cli.output import json_option, model_option, printable

_COLOURS = {"ok": "green", "note": None, "warning": "yellow", "problem": "red"}


@click.command()
@click.option("--camera", multiple=True, metavar="ID", help="Only this camera; may be repeated.")
@click.option("--seconds", type=click.IntRange(1, 60), default=5, show_default=True, help="To watch each camera.")
@click.option("--fleet", is_flag=True, help="Check Kafka and Redis even if the settings do not name them.")
@model_option
@json_option
def doctor(camera: tuple[str, ...], seconds: int, fleet: bool, model: str | None, as_json: bool) -> None:
    """Check the cameras, Kafka, Redis, the store and the model, and say what to change.

    Stand in front of a camera to have your face's size and light checked. Nothing is published.
    Exits with 1 if there is a problem.
    """
    from livegate.settings import load_settings
    from livegate_services.doctor import examine

    settings, problems = load_settings(), 0
    for finding in examine(settings.model_copy(update={"model": model or settings.model}), camera, seconds, fleet):
        problems += finding.level == "problem"
        level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level], bold=True)
        click.echo(
            json.dumps(finding._asdict()) if as_json else level + printable(f"{finding.subject}: {finding.text}")
        )
    sys.exit(1 if problems else 0)
