"""`livegate train`."""

from pathlib import Path

import click

from livegate_services.cli import lab_options


@click.command()
@lab_options.manifest_argument
@lab_options.out_option("the model")
@click.option("--recipe", default="default", show_default=True, help=lab_options.RECIPES)
@lab_options.set_option
@lab_options.jobs_option
def train(manifest: Path, out: Path, recipe: str, changes: tuple[str, ...], jobs: int | None) -> None:
    """Train a model on a CSV manifest, or on a folder with live/ and spoof/ in it."""
    from livegate.lab import training
    from livegate.settings import load_settings

    model = training.train(manifest, out, lab_options.changed_recipe(recipe, changes), load_settings().detector, jobs)
    about = model.learned.about
    click.echo(f"Model {model.version} is in {out}.")
    click.echo(f"Trained on {about['live']} live samples and {sum(about['attacks'].values())} attacks.")
    if about["undecided"]:
        click.echo("Left out as undecided: " + ", ".join(f"{n} {reason}" for reason, n in about["undecided"].items()))
    development = about["development"]
    against = " against simulated attacks, which are easier than real ones" * development["simulated_attacks"]
    click.echo(
        f"Equal error rate on development data: {development['eer']:.1%}{against} "
        f"({development['samples']} samples, held out by {development['held_out_by']})."
    )
