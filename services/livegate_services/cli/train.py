"""`livegate train`."""

from pathlib import Path

import click


@click.command()
@click.argument("manifest", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where to write the model.")
@click.option("--recipe", default="default", show_default=True, help="cubes, lbp, lbp-top, motion, default, or a file.")
@click.option("--jobs", type=click.IntRange(1), help="Processes that extract features. [default: one a core]")
def train(manifest: Path, out: Path, recipe: str, jobs: int | None) -> None:
    """Train a model on a CSV manifest, or on a folder with live/ and spoof/ in it."""
    from livegate.lab import training
    from livegate.settings import load_settings

    model = training.train(manifest, out, recipe, load_settings().detector, jobs)
    about = model.learned.about
    click.echo(f"Model {model.version} is in {out}.")
    click.echo(f"Trained on {about['live']} live samples and {sum(about['attacks'].values())} attacks.")
    if about["undecided"]:
        click.echo("Left out as undecided: " + ", ".join(f"{n} {reason}" for reason, n in about["undecided"].items()))
    development = about["development"]
    click.echo(
        f"Equal error rate on development data: {development['eer']:.1%} "
        f"({development['samples']} samples, held out by {development['held_out_by']})."
    )
