"""The bodies of requests and answers about datasets and jobs."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from models.registry import any_model
from models.sampling import Sampling
from runtime.progress import Progress
from store.job import Status
from tabular.messages import Note
from tabular.reading.dataset import Column
from tabular.reading.options import CellOptions, ReadOptions
from tabular.spec import Spec

AnyModel: Any = any_model()
LONGEST_LABEL = 200
Label = Annotated[
    str, StringConstraints(min_length=1, max_length=LONGEST_LABEL, pattern=r"^[^\x00-\x1f]*$")
]


class Rows(Spec):
    dataset: Label | None = Field(None, description="The id of an uploaded dataset")
    data: list[Any] | dict[str, Any] | None = Field(
        None,
        description="The table itself: an array of objects, an object of column arrays, or an "
        "array of arrays, whose columns are `item1`, `item2` and so on",
    )
    read: CellOptions = Field(
        CellOptions(), description="How to read `data`. An upload takes these in its query"
    )

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.dataset is not None and self.data is not None:
            raise ValueError("Give `dataset` or `data`, not both")
        if self.data is None and self.read != CellOptions():
            raise ValueError("`read` goes with `data`; a `dataset` was read when it was uploaded")
        return self


class UploadOptions(ReadOptions):
    name: Label | None = Field(None, description="To show in lists. Default: a form's file name")


class JobRequest(Rows):
    name: Label | None = Field(
        None, description="/v1/latest/{name}/ serves the newest succeeded job with this name"
    )
    model: AnyModel
    sampling: Sampling = Sampling()


class ExtensionRequest(Spec):
    name: Label | None = Field(None, description="Default: the first job's")
    sampling: Sampling = Field(
        Sampling(),
        description="A new `target_ess`, `max_seconds` or `draws` (the total per chain)",
    )


class _Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class DatasetAnswer(_Answer):
    id: str
    name: str | None
    rows: int
    columns: list[Column]
    notes: list[Note]
    created_at: datetime


class JobAnswer(_Answer):
    id: str
    name: str | None
    status: Status
    dataset: str
    model: dict[str, Any] = Field(description="The model, with its defaults filled in")
    sampling: Sampling
    progress: Progress
    notes: list[Note] = Field(description="All that was left out, assumed or looks suspect")
    error: str | None
    version: str = Field(description="The release of bayesd that accepted the job")
    extends: str | None = Field(description="The job whose chains this one continues")
    attempt: int = Field(description="How many times a worker has taken it up")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
