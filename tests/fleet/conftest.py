import pytest

from deploy.local.servers import KafkaServer


@pytest.fixture
def own_kafka(tmp_path):
    """A broker that the test may stop."""
    with KafkaServer(tmp_path / "kafka") as server:
        yield server
        server.kill()
