import pytest

from tests.bridge.running import running, settings_with


@pytest.fixture
def site():
    with running(settings_with(names={"Reader 7": "front"})) as site:
        yield site
