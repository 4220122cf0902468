import pytest
from click.testing import CliRunner

from livegate_services.cli import main


@pytest.fixture
def command(monkeypatch):
    for name in ("livegate_services.logs.configure_logs", "livegate.progress.show_progress"):
        monkeypatch.setattr(name, lambda *_: None)  # they would hold on to the runner's streams
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
