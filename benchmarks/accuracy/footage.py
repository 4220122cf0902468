"""The recordings, the models that are trained on them, and the peer."""

import json
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from livegate.lab import training
from livegate.lab.evaluation.trials import Judge, Trial
from livegate.lab.features import Example, extract
from livegate.lab.manifest import read_samples
from livegate.models.model import Model
from livegate.models.model_file import STARTER, load_model
from livegate.models.recipe import Recipe, load_recipe
from livegate.progress import tracked

CODECS = {"JPEG": "webcams.csv", "H.264": "webcams-h264.csv"}
DETECTORS = {"YuNet": "yunet", "Haar": "haar"}
DEFAULT, CANDIDATES = load_recipe("default"), load_recipe(Path(__file__).with_name("candidates.toml"))
_PEER_THRESHOLD = 0.5


@dataclass
class Footage:
    folder: Path
    out: Path
    peer_script: Path | None = None
    jobs: int | None = None

    def examples(self, manifest: str | Path, recipe: Recipe = DEFAULT, detector: str = "yunet") -> list[Example]:
        return extract(read_samples(self.folder / manifest), recipe, detector, self.jobs)

    def webcams(self, recipe: Recipe = DEFAULT) -> list[Example]:
        """What the starter is trained on: each clip in both codecs."""
        return [example for manifest in CODECS.values() for example in self.examples(manifest, recipe)]

    @cached_property
    def starter(self) -> Model:
        return load_model(STARTER)

    @cached_property
    def drafts(self) -> dict[str, training.Draft]:
        """For each camera, trained as the starter is but without it. Thresholds come from the other cameras too."""
        examples = self.webcams(CANDIDATES)
        return {
            camera: training.draft(
                CANDIDATES, [each for each in examples if each.sample.camera != camera], (), "yunet", self.jobs
            )
            for camera in tracked(sorted({each.sample.camera for each in examples}), "cameras")
        }

    def left_out(self, examples: Sequence[Example], cues: Collection[str] = tuple(DEFAULT.cues)) -> list[Trial]:
        return [
            trial
            for camera, draft in self.drafts.items()
            for trial in trials(draft.fused(cues), [each for each in examples if each.sample.camera == camera])
        ]

    def peer(self, manifest: str | Path) -> list[Trial]:
        if self.peer_script is None:
            return []
        path = self.folder / manifest
        if not (file := self.out / f"peer-{path.stem}.json").exists():
            command = [sys.executable, str(self.peer_script), str(path), "--scores", str(file)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        scores = {(path.parent / name).resolve(): score for name, score in json.loads(file.read_text()).items()}
        return [
            Trial(sample, "", score=scores[sample.path.resolve()], threshold=_PEER_THRESHOLD)
            for sample in read_samples(path)
        ]


def trials(model: Model, examples: Sequence[Example]) -> list[Trial]:
    return Judge(model, "").attempts([(example, "") for example in examples])
