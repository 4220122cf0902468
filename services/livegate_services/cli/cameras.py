"""`livegate cameras`."""

import json
from datetime import UTC, datetime

import click

from livegate_services.cli.output import json_option, printable


@click.group(invoke_without_command=True)
@click.pass_context
def cameras(context: click.Context) -> None:
    """Make cameras observe-only, group them, and switch on capture. Running workers follow within seconds."""
    if context.invoked_subcommand is None:
        context.invoke(list_cameras)


@cameras.command("list")
@json_option
def list_cameras(as_json: bool) -> None:
    """The cameras of the settings file, and any other that has a policy. `livegate doctor` checks their health."""
    from livegate.api import Livegate

    gate = Livegate()
    book = gate.store.cameras.book()
    for camera in sorted({*gate.settings.gateway.cameras, *book.policies}):
        policy, calibration = book.policy(camera), book.setup(camera).calibration
        until = policy.capture_until if policy.captures_at(datetime.now(UTC)) else None
        facts = {
            "group": policy.group,
            "capture_until": until and until.astimezone().isoformat(timespec="seconds"),
            "calibration": calibration and calibration.name,
        }
        if as_json:
            click.echo(json.dumps({"camera": camera, "enforced": policy.enforced} | facts))
        else:
            notes = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in facts.items() if value)
            click.echo(printable(f"{'enforced' if policy.enforced else 'observing':<9}  {camera}  {notes}".rstrip()))


@cameras.command("set")
@click.argument("names", metavar="CAMERA...", nargs=-1, required=True)
@click.option("--enforce/--observe", default=None, help="Whether decisions say `enforced: true`.")
@click.option("--group", metavar="NAME", help="Cameras of a group share its calibration. An empty name is no group.")
@click.option("--capture", type=float, metavar="HOURS", help="Save attempts for this long from now. 0 stops it.")
def set_cameras(names: tuple[str, ...], enforce: bool | None, group: str | None, capture: float | None) -> None:
    """Change what is named, and leave the rest. A camera need not have been seen yet."""
    from livegate.api import Livegate
    from livegate.validation import checked_id

    if (enforce, group, capture) == (None, None, None):
        raise click.UsageError("give --enforce, --observe, --group or --capture")
    gate = Livegate()
    for camera in [checked_id(name, "the camera id") for name in names]:
        gate.store.cameras.change_policy(camera, enforce, group, capture)
        unlisted = gate.settings.gateway.cameras and camera not in gate.settings.gateway.cameras
        click.echo(f"Changed {printable(camera)}" + (", which is not in the settings file." if unlisted else "."))
