"""Published models, and which of them is promoted."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel

from livegate.errors import ModelError
from livegate.models import model_file
from livegate.models.model import Model
from livegate.store.files import Files

STARTER = "starter"
_HISTORY = "models/promotions.json"


class Promotion(BaseModel):
    version: str
    action: Literal["promote", "rollback"]
    at: AwareDatetime


class _History(BaseModel):
    format: Literal[1] = 1
    promotions: list[Promotion] = []


class ModelShelf:
    def __init__(self, files: Files) -> None:
        self._files = files

    def publish(self, model: Model) -> str:
        version, files = model_file.to_files(model)
        for name, content in files.items():
            self._files.write(f"models/{version}/{name}", content)
        return version

    def versions(self) -> list[str]:
        return [name for name in self._files.names("models") if re.fullmatch(model_file.VERSION_PATTERN, name)]

    def load(self, version: str) -> Model:
        """A published version, or the starter by name or by version."""
        if version != STARTER and not re.fullmatch(model_file.VERSION_PATTERN, version):
            raise ModelError("a model's version has 12 hexadecimal digits; `livegate models` lists them")
        if version != STARTER and self._files.read(f"models/{version}/{model_file.INDEX}") is not None:
            model = model_file.from_files(lambda name: self._files.read(f"models/{version}/{name}"), version)
            if model.version != version:
                raise ModelError(f"model {version} is damaged: its folder holds model {model.version}")
            return model
        starter = model_file.load_model(model_file.STARTER)
        if version not in (STARTER, starter.version):
            raise ModelError(f"model {version} has not been published")
        return starter

    def history(self) -> list[Promotion]:
        return (self._files.read_json(_HISTORY, _History) or _History()).promotions

    def promoted(self) -> str:
        return next((promotion.version for promotion in reversed(self.history())), STARTER)

    def promote(self, version: str) -> str:
        return self._switch(version, "promote")

    def rollback(self) -> str:
        """To the model that the promoted one replaced."""
        stack = [STARTER]
        for promotion in self.history():
            stack = stack[:-1] if promotion.action == "rollback" else [*stack, promotion.version]
        if len(stack) < 2:
            raise ModelError("there is no earlier model to roll back to")
        return self._switch(stack[-2], "rollback")

    def _switch(self, version: str, action: Literal["promote", "rollback"]) -> str:
        self.load(version)  # a damaged model is refused here, not by the workers
        history = self.history()
        if action == "rollback" or version != self.promoted():
            promotion = Promotion(version=version, action=action, at=datetime.now(UTC))
            self._files.write(_HISTORY, _History(promotions=[*history, promotion]))
        return version
