"""Where models, enrolments and calibrations live, and the caches in front of them."""

from livegate.store.cameras import CameraShelf
from livegate.store.clients import ClientShelf
from livegate.store.files import Files
from livegate.store.models import ModelShelf


class Store:
    """A folder or an fsspec URL. It is made if it does not exist."""

    def __init__(self, location: str) -> None:
        self.files = Files(location)
        self.files.create()
        self.models, self.clients, self.cameras = (
            ModelShelf(self.files),
            ClientShelf(self.files),
            CameraShelf(self.files),
        )
