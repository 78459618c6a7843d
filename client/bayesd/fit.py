"""A job on the server: waiting for it, and reading its results."""

import contextlib
import html
import io
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import pandas as pd
from tqdm import tqdm

from bayesd.connection import Connection, in_path
from bayesd.errors import BayesdError, JobError, RefusalError, UnconvergedError, warn
from bayesd.tables import Inline, Table, inline, sent

_POLL_SECONDS = 0.5  # the server answers sooner if the job finishes
_SILENCE_SECONDS = 30
_PREDICTION_OPTIONS = ("level", "interval", "echo")  # these go in the address, not in the body


@dataclass(frozen=True)
class Report:
    """One self-contained page, which a notebook shows inline."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the report's styles and the notebook's leave each other alone.
        return (
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 80vh; min-height: 600px; border: 0"></iframe>'
        )


class Fit:
    """A job and its results. `job` is the server's description of it, as last seen."""

    def __init__(self, connection: Connection, job: dict[str, Any]) -> None:
        self._connection, self.job = connection, job
        self.id: str = job["id"]
        self._path = f"jobs/{self.id}"

    def __repr__(self) -> str:
        name = f" {self.job['name']!r}" if self.job["name"] else ""
        return f"<Fit {self.id}{name}: {self.job['model']['kind']}, {self.status}>"

    @property
    def status(self) -> str:
        """As last seen: `refresh` asks again."""
        return str(self.job["status"])

    @property
    def notes(self) -> list[dict[str, str]]:
        """Each has a `code` and a `message`."""
        return list(self.job["notes"])

    def refresh(self, wait: float = 0) -> Self:
        """Ask how the job stands, once it has finished or after `wait` seconds (at most 60)."""
        self.job = self._connection.request(
            "GET", self._path, {"wait": wait}, seconds=wait + _SILENCE_SECONDS
        ).json()
        return self

    def follow(self, *, progress: bool = True, cancel_on_interrupt: bool = False) -> Self:
        """Block until the job has ended, in whatever way."""
        # A log would keep every redrawing of the bar.
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        with (
            self._cancelled_by_interrupt() if cancel_on_interrupt else contextlib.nullcontext(),
            tqdm(
                total=1,
                bar_format="{desc}{percentage:3.0f}%|{bar}| {elapsed}",
                leave=False,
                miniters=0,
                disable=not (progress and is_watched),
            ) as bar,
        ):
            while self.job["finished_at"] is None:
                bar.n = self.job["progress"]["fraction"]
                bar.set_description(_in_words(self.job["progress"]))
                self.refresh(_POLL_SECONDS)
        return self

    def wait(
        self,
        *,
        allow_unconverged: bool = False,
        progress: bool = True,
        cancel_on_interrupt: bool = False,
    ) -> Self:
        """Block until the job has ended, warn of its notes, and raise unless it succeeded."""
        self.follow(progress=progress, cancel_on_interrupt=cancel_on_interrupt)
        for note in self.notes:
            warn(note)
        if self.status == "succeeded" or (self.status == "unconverged" and allow_unconverged):
            return self
        raise self._error()

    def extend(
        self,
        *,
        name: str | None = None,
        wait: bool = True,
        allow_unconverged: bool = False,
        progress: bool = True,
        **sampling: Any,
    ) -> "Fit":
        """A job that continues these chains, to a new `target_ess`, `draws` or `max_seconds`."""
        request = {"name": name, "sampling": sampling}
        fit = Fit(self._connection, self._connection.start_job(f"{self._path}/extend", request))
        if wait:
            fit.wait(
                allow_unconverged=allow_unconverged, progress=progress, cancel_on_interrupt=True
            )
        return fit

    def cancel(self) -> None:
        """Stop an unfinished job, and discard its draws."""
        self.job = self._connection.request("POST", f"{self._path}/cancel").json()

    def delete(self, *, force: bool = False) -> None:
        """`force` deletes it even if its name would then point to an older job."""
        self._connection.request("DELETE", self._path, {"force": force})

    def tables(self, *, costly: bool = True) -> dict[str, str]:
        """What each table holds, by name. The `costly` ones can take as long as the fit."""
        entries = self._connection.request("GET", f"{self._path}/tables").json()
        kept = (entry for entry in entries if costly or not entry["is_costly"])
        return {entry["name"]: entry["description"] for entry in kept}

    def table(self, name: str, /, **options: Any) -> pd.DataFrame:
        """One of `tables()`, or `draws`. For example, `table("summary", level=0.9)`."""
        return self._connection.table(f"{self._path}/{in_path(name)}", options)

    def predict(self, rows: Table | None = None, **options: Any) -> pd.DataFrame:
        """What to expect of new rows. `row` in the answer is a position in `rows`, from 0."""
        return self._prediction("predict", rows, options)

    def simulate(self, rows: Table | None = None, **options: Any) -> pd.DataFrame:
        """Simulated responses. The options include `samples` and `seed`."""
        return self._prediction("simulate", rows, options)

    def probability(self, rows: Table | None = None, **options: Any) -> pd.DataFrame:
        """A probit's chance of a pattern of answers, such as `all=["a"], given={"b": 1}`."""
        return self._prediction("probability", rows, options)

    def contrast(self, rows: Table, versus: pd.DataFrame | Inline, **options: Any) -> pd.DataFrame:
        """The expected response of `rows`, less that of `versus`."""
        return self._prediction("contrast", rows, options | {"versus": inline(versus)})

    def report(self) -> Report:
        return Report(self._connection.request("GET", f"{self._path}/report").text)

    def to_arviz(self, groups: Sequence[str] = (), **options: Any) -> Any:
        """The draws as ArviZ holds them.

        `groups` adds `log_likelihood` or `posterior_predictive`. The options are `thin` and
        `parameter`.
        """
        import arviz

        query, file = {**options, "groups": groups, "format": "netcdf"}, io.BytesIO()
        self._connection.request("GET", f"{self._path}/draws", query, into=file)
        return arviz.from_netcdf(file).load()

    def download(self, result: str, path: str | os.PathLike[str], /, **options: Any) -> None:
        """Stream a result to a file, such as `workbook`, `plots/map.png` or `draws`."""
        partial = Path(f"{os.fspath(path)}.part")  # a failure must not destroy an earlier file
        try:
            with partial.open("wb") as file:
                self._connection.request("GET", f"{self._path}/{result}", options, into=file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _prediction(self, name: str, rows: Table | None, fields: dict[str, Any]) -> pd.DataFrame:
        path = f"{self._path}/{name}"
        query = {option: fields[option] for option in _PREDICTION_OPTIONS if option in fields}
        question = {name: value for name, value in fields.items() if name not in query}
        if rows is None:
            return self._connection.table(path, query, question)
        try:
            with sent(self._connection, rows, {}, keep=False) as given:
                return self._connection.table(path, query, question | given)
        except RefusalError as refusal:
            if refusal.status != HTTPStatus.FORBIDDEN or not isinstance(rows, pd.DataFrame):
                raise
        # A read-only key may predict, but not upload.
        return self._connection.table(path, query, question | {"data": inline(rows)})

    @contextlib.contextmanager
    def _cancelled_by_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as interrupt:
            try:
                self._connection.request(
                    "POST", f"{self._path}/cancel", seconds=_SILENCE_SECONDS, retry=False
                )
            except BayesdError as error:
                interrupt.add_note(f"The job {self.id} was not cancelled. {error}")
            raise

    def _error(self) -> JobError:
        error: JobError
        if self.status == "unconverged":
            error = UnconvergedError(
                f"The job {self.id} has not converged. Run it longer with this error's "
                "`fit.extend()`, or pass `allow_unconverged=True` to read it as it is."
            )
        elif self.status == "cancelled":
            error = JobError(f"The job {self.id} was cancelled.")
        else:
            error = JobError(f"The job {self.id} failed: {self.job['error']}")
        error.fit = self
        return error


def _in_words(progress: dict[str, Any]) -> str:
    facts = [progress["phase"]]
    if ess := progress["min_ess"]:
        facts.append(f"worst ESS {ess:,.0f}")
    if seconds := progress.get("seconds_left"):
        facts.append(f"{tqdm.format_interval(seconds)} left")
    return ", ".join(facts)
