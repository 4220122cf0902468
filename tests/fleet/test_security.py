"""TLS, SASL and ACLs against a real broker, and TLS with a password against a real Redis."""

from contextlib import closing

import pytest
from pydantic import SecretStr

from deploy.local.accounts import create_accounts
from deploy.local.certificates import make_certificates
from deploy.local.process import wait_for
from deploy.local.servers import KafkaServer
from livegate.errors import SettingsError, TransportError
from livegate.pipeline.records import Record, Topic
from livegate.settings import Timing
from livegate.stream.kafka import KafkaTransport, clients, layout


@pytest.fixture(scope="module")
def secure_kafka(tmp_path_factory, certificates):
    with KafkaServer(tmp_path_factory.mktemp("secure"), certificates=certificates) as server:
        yield server.settings.model_copy(update={"partitions": 2})
        server.kill()


@pytest.fixture(scope="module")
def accounts(secure_kafka):
    return create_accounts(secure_kafka.model_copy(update={"prefix": "rights"}), Timing())


def transport_of(settings, **changes):
    return KafkaTransport(settings.model_copy(update=changes), Timing())


def writable(settings):
    allowed = set()
    with closing(transport_of(settings).producer()) as producer:
        for topic in Topic:
            try:
                producer.send(Record(topic, "door", b"x"))
                producer.flush()
                allowed.add(topic)
            except TransportError as problem:
                assert "Authorization" in str(problem)
    return allowed


def test_only_the_scorer_writes_decisions_and_each_service_only_its_own_topics(accounts):
    rights = {service: writable(settings) for service, settings in accounts.items()}
    assert [service for service, topics in rights.items() if Topic.DECISIONS in topics] == ["scorer"]
    assert rights == {service: set(access.writes) for service, access in layout.SERVICES.items()}


def test_a_shadow_cannot_write_the_real_topics(secure_kafka, accounts):
    shadow = create_accounts(secure_kafka.model_copy(update={"prefix": "rights", "shadow": "next"}), Timing())
    assert Topic.DECISIONS in writable(shadow["scorer"])
    assert not writable(shadow["scorer"].model_copy(update={"shadow": None}))


def test_the_scorer_cannot_read_pictures(accounts):
    with (
        closing(transport_of(accounts["scorer"]).reader(Topic.FRAMES, 0)) as reader,
        pytest.raises(TransportError, match="livegate topics --print"),
    ):
        wait_for(lambda: reader.poll(0.1), "a refusal")


def test_a_user_without_rights_to_the_prefix_is_told_what_to_ask_for(accounts):
    with pytest.raises(SettingsError, match=r"does not let this user see other\."):
        transport_of(accounts["scorer"], prefix="other").producer()


def test_a_wrong_password_is_named_but_not_shown(secure_kafka, caplog):
    with pytest.raises(TransportError, match=r"refused kafka\.username and kafka\.password") as refusal:
        transport_of(secure_kafka, password=SecretStr("hunter2")).producer()
    assert "hunter2" not in str(refusal.value) + caplog.text


def test_a_broker_with_an_unknown_certificate_is_not_trusted(secure_kafka, tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "REQUEST_SECONDS", 3)
    with pytest.raises(TransportError, match=r"certificate verify failed.*kafka\.ca_file"):
        transport_of(secure_kafka, ca_file=make_certificates(tmp_path).ca_file).producer()


def test_a_missing_certificate_file_is_named(secure_kafka, tmp_path):
    with pytest.raises(SettingsError, match=r"kafka\.ca_file cannot be read"):
        transport_of(secure_kafka, ca_file=tmp_path / "absent.pem").producer()
