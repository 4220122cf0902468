import pytest

from livegate.errors import SettingsError
from livegate.settings import load_settings


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "livegate.toml").write_bytes(text.encode())
        return load_settings(tmp_path / "livegate.toml")

    return from_text


def test_the_environment_is_laid_over_the_file_key_by_key(load, monkeypatch):
    monkeypatch.setenv("LIVEGATE_KAFKA__PREFIX", "site")
    monkeypatch.setenv("LIVEGATE_TIMING__FRESHNESS", "3.5")
    settings = load('[kafka]\nprefix = "file"\npartitions = 3\n')
    assert (settings.kafka.prefix, settings.kafka.partitions, settings.timing.freshness) == ("site", 3, 3.5)


def test_a_file_saved_on_windows_is_read(load):
    assert load("\ufeff# Tür\r\n\r\nthreads = 2\r\n").threads == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[kafka]\nserver = 'x'", "kafka.server: unknown key"),
        ("[kafak]\nservers = 'x'", "kafak: unknown key"),
        ("[timing]\nfreshness = nan", "timing.freshness"),
        ("threads = 0", "threads"),
        ("threads: 2", "not valid TOML.*line 1"),
        ("a = " + "[" * 100_000, "not valid TOML"),
        ("[kafka]\npassword = 'hunter2'", "username and password go with"),
        ("[redis]\nurl = 'http://:hunter2@cache'", "url must start with"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_and_its_value_is_not_shown(load, text, cause):
    with pytest.raises(SettingsError, match=cause) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("LIVEGATE_KAFKA_SERVERS", "LIVEGATE_KAFKA_SERVERS"), ("LIVEGATE_KAFKA__SERVER", "kafka.server:")],
)
def test_a_wrong_variable_is_named(monkeypatch, name, cause):
    monkeypatch.setenv(name, "broker:9092")
    with pytest.raises(SettingsError, match=cause):
        load_settings()


@pytest.mark.parametrize("secret", ["12345", "null", '{"a": 1}', "true"])
def test_a_secret_that_looks_like_json_stays_text_and_hidden(monkeypatch, secret):
    monkeypatch.setenv("LIVEGATE_REDIS__PASSWORD", secret)
    settings = load_settings()
    assert settings.redis.password.get_secret_value() == secret
    assert secret not in repr(settings.redis)
