"""The jobs `train` and `evaluate`, which start in the trainer."""

from plait.domain.errors import InputError
from plait.domain.tuning import Lessons
from plait.stages.artifacts import save
from plait_services.runtime import kinds, methods
from plait_services.runtime.jobs import Done, Next
from plait_services.runtime.project import ServerProject
from plait_services.runtime.work import Work
from plait_services.trainer.training import train_on_ray


def train(work: Work) -> Next | Done:
    return methods.run(work, work.open(_Project))


def evaluate(work: Work) -> Done:
    if not (gold := work.file("sheet")):
        raise InputError("evaluate takes one input, the gold sheet.")
    figures = work.open(ServerProject).evaluate(gold, **kinds.options_of(work.submission))
    figures.write_parquet(file := work.outputs / "figures.parquet", mkdir=True)
    return work.done({"figures": file})


class _Project(methods.Planning):
    def _tune(self, lessons: Lessons) -> str:
        """The lessons name one of the project's encoders, which the gateway allowed when it was linked."""
        if not self.backend.config.ray_address:
            return super()._tune(lessons)
        storage = self.backend.projects.storage(self.hosted.id)
        return train_on_ray(self.backend.config, storage, "encoder", save(self.artifacts, lessons), self._progress)
