"""A real Mosquitto, and a client that listens to it."""

import getpass
import json
import threading
from contextlib import contextmanager
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from deploy.local.process import HOST, Process, free_port, run
from deploy.local.tools import find_program
from tests.bridge.docs import examples
from tests.bridge.running import PATIENCE, Inbox


class Mosquitto(Process):
    """With `certificates`, `secure_port` takes only TLS and the user `livegate`, with the manual's access rules."""

    password = "p#ss w%23rd@"

    def __init__(self, folder, certificates=None):
        port, self.secure_port, program = free_port(), free_port(), find_program("mosquitto")
        lines = [f"user {getpass.getuser()}", "per_listener_settings true", "set_tcp_nodelay true"]
        if certificates:
            (passwords := folder / "passwords").write_text(f"livegate:{self.password}\n")
            run(Path(program).parents[1] / "bin" / "mosquitto_passwd", "-U", passwords)
            lines += [f"listener {self.secure_port} {HOST}", f"password_file {passwords}"]
            (folder / "acl").write_text(examples("integrations", "text")[0])
            lines += [
                f"acl_file {folder / 'acl'}",
                f"certfile {certificates.cert_file}",
                f"keyfile {certificates.key_file}",
            ]
        lines += [f"listener {port} {HOST}", "allow_anonymous true"]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        super().__init__([program, "-c", folder / "mosquitto.conf"], folder / "mosquitto.log", port)
        self.settings = {"host": HOST, "port": port}

    @contextmanager
    def listen(self, *topics, session=""):
        """As most doors do, it speaks MQTT 3.1.1. A named session outlives the connection."""
        inbox, subscribed = Listener(), threading.Event()
        inbox.client = client = Client(CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.on_message = lambda _, __, message: inbox.put(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect(HOST, self.port)
        client.subscribe([(topic, 1) for topic in topics])
        client.loop_start()
        try:
            assert subscribed.wait(PATIENCE)
            yield inbox
        finally:
            client.disconnect()
            client.loop_stop()


class Listener(Inbox):
    def send(self, topic, payload, retain=False):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self.client.publish(topic, text, 1, retain).wait_for_publish(PATIENCE)

    def json(self):
        return json.loads(self.next().payload)

    def await_payload(self, payload):
        return self.until(lambda message: message.payload == payload)
