import pytest

from deploy.local.servers import KafkaServer
from deploy.local.stack import Stack
from livegate import Livegate


@pytest.fixture
def own_kafka(tmp_path):
    """A broker that the test may stop."""
    with KafkaServer(tmp_path / "kafka") as server:
        yield server
        server.kill()


@pytest.fixture
def new_stack(tmp_path, kafka_settings, redis_settings, model):
    """Makes a stack, not yet started, on the shared servers and with the test model promoted."""

    def new_stack(copies=1, **settings):
        stack = Stack(tmp_path, copies, settings, kafka_settings, redis_settings)
        Livegate(settings=stack.settings).publish(model, promote=True)
        return stack

    return new_stack
