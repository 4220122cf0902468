"""`livegate topics`: make Kafka ready, or say what to ask its administrators for."""

import shlex
from collections.abc import Iterator

import click

from livegate.pipeline.records import Topic
from livegate.settings import Settings, load_settings
from livegate.stream.kafka import layout
from livegate.stream.kafka.admin import prepare_topics


@click.command()
@click.option("--print", "only_print", is_flag=True, help="Connect to nothing; print the topics and ACLs as commands.")
def topics(only_print: bool) -> None:
    """Create and check the Kafka topics, or print what to ask a cluster's administrators for."""
    settings = load_settings()
    if only_print:
        click.echo("\n".join(_commands(settings)))
        return
    partitions = prepare_topics(settings.kafka, settings.timing)
    for topic in Topic:
        click.echo(f"{layout.topic_name(settings.kafka, topic)}: ready, {partitions} partitions")


def _commands(settings: Settings) -> Iterator[str]:
    kafka = settings.kafka
    server = ["--bootstrap-server", kafka.servers]
    yield "# Topics. Add --command-config with an administrator's credentials to each command."
    for topic in Topic:
        command = ["kafka-topics.sh", *server, "--create", "--if-not-exists"]
        command += ["--topic", layout.topic_name(kafka, topic), "--partitions", str(kafka.partitions)]
        command += ["--replication-factor", str(kafka.replication)] if kafka.replication else []
        for key, value in layout.topic_config(topic, settings.timing).items():
            command += ["--config", f"{key}={value}"]
        yield shlex.join(command)
    yield "# One user for each service. Whoever can write frames, spectra, encodings or decisions can open doors."
    for acl in layout.acls(kafka):
        command = ["kafka-acls.sh", *server, "--add", "--allow-principal", f"User:{acl.user}"]
        command += ["--operation", acl.operation, f"--{acl.kind}", acl.name]
        yield shlex.join(command + ["--resource-pattern-type", "prefixed"] * acl.prefixed)
