"""What a site has set for its cameras."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from livegate.validation import Id


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    format: Literal[1] = 1


class CameraPolicy(_Stored):
    camera: Id
    enforced: bool = Field(True, description="False: observe only.")
    group: Id | None = Field(None, description="Cameras of a group share its calibration.")
    capture_from: AwareDatetime | None = None
    capture_until: AwareDatetime | None = None

    def captures_at(self, moment: datetime) -> bool:
        return bool(self.capture_from and self.capture_until and self.capture_from <= moment < self.capture_until)


class CameraChange(_Stored):
    """A note for the audit log, from whichever process made the change."""

    at: AwareDatetime
    actor: str
    action: str
    subject: str
    detail: str | None = None


class Calibration(_Stored):
    """A threshold for one model. A camera's own comes before its group's, and that before the site's."""

    scope: Literal["camera", "group", "site"]
    target: Id = Field("all", description="The camera or the group.")
    number: int = Field(0, description="Counts this target's calibrations from 1; the store sets it.")
    model: str
    threshold: float
    videos: list[str] = Field([], description="Codec and size of the recordings that it was fitted on.")
    created_at: AwareDatetime
    figures: dict[str, Any] = Field({}, description="What was asked for, the error rates, and their intervals.")

    @property
    def name(self) -> str:
        return f"{self.scope}:{self.target}@{self.number}"


@dataclass(frozen=True)
class CameraSetup:
    enforced: bool = True
    calibration: Calibration | None = None

    def is_stale(self, model: str | None, video: str | None) -> bool:
        if (calibration := self.calibration) is None:
            return False
        other_video = bool(video and calibration.videos) and video not in calibration.videos
        return other_video or model not in (None, calibration.model)

    def threshold(self, model: str, shipped: float, video: str | None) -> float:
        """Another model's scores are on another scale. With other camera settings, the stricter threshold holds."""
        if self.calibration is None or self.calibration.model != model:
            return shipped
        return max(shipped, self.calibration.threshold) if self.is_stale(model, video) else self.calibration.threshold
