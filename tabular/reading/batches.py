"""Parse a text file's data rows into batches: in one stream, or in spans on several cores."""

import codecs
import itertools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv

from tabular.limits import MIB
from tabular.reading.markers import USUAL_BLANKS
from tabular.reading.odd_rows import OddRows

SPAN_BYTES = 4 * MIB
THREADS = min(pa.cpu_count(), 8)

_CUT_AT_ANY_LINE_FEED = ("utf-8", "cp1252")


@dataclass(frozen=True)
class Layout:
    """Where a file's data rows are, and how they are written."""

    path: Path
    encoding: str
    delimiter: str
    decimal: str | None  # if it is known yet
    skipped_lines: int
    width: int

    def odd_rows(self) -> OddRows:
        return OddRows(self.delimiter, self.skipped_lines, self.width)

    def stream(self, types: list[pa.DataType], odd_rows: OddRows) -> Iterator[pa.RecordBatch]:
        options = self._options(types, self._block_size, self.skipped_lines, odd_rows)
        with arrow_csv.open_csv(pa.OSFile(str(self.path)), *options) as batches:
            yield from batches

    def first_batch(self, types: list[pa.DataType]) -> pa.RecordBatch:
        with self.odd_rows() as odd_rows:
            return next(self.stream(types, odd_rows), pa.record_batch([]))

    @property
    def _block_size(self) -> int:
        return min(max(MIB // 2, 8192 * self.width), 4 * MIB)

    def spans(self) -> list[range]:
        """Stretches of bytes that end with a line, though perhaps inside a quoted cell."""
        size, step = self.path.stat().st_size, SPAN_BYTES * min(1 + self.width // 200, 8)
        cuts = [0]
        if codecs.lookup(self.encoding).name in _CUT_AT_ANY_LINE_FEED:
            with self.path.open("rb") as file:
                while file.seek(step, 1) < size and file.readline(step).endswith(b"\n"):
                    cuts.append(file.tell())
        return list(itertools.starmap(range, itertools.pairwise(sorted({*cuts, size}))))

    def in_parallel(
        self, types: list[pa.DataType], spans: list[range], pool: Executor
    ) -> Iterator[pa.RecordBatch]:
        """Raises ArrowInvalid for an odd row, and for a span that ends inside a cell."""
        ahead: deque[Future[list[pa.RecordBatch]]] = deque()
        for span in spans:
            ahead.append(pool.submit(self._parse, types, span))
            if len(ahead) > THREADS + 1:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()

    def _parse(self, types: list[pa.DataType], span: range) -> list[pa.RecordBatch]:
        options = self._options(types, len(span), 0 if span.start else self.skipped_lines, None)
        with pa.OSFile(str(self.path)) as file:
            table = arrow_csv.read_csv(file.get_stream(span.start, len(span)), *options)
        if len(table) and str(table.columns[-1][-1].as_py()).endswith("\n"):
            raise pa.ArrowInvalid("a quote is still open at the end of the span")
        batches: list[pa.RecordBatch] = table.to_batches()
        return batches

    def _options(
        self, types: list[pa.DataType], block_size: int, skipped: int, odd_rows: OddRows | None
    ) -> tuple[arrow_csv.ReadOptions, arrow_csv.ParseOptions, arrow_csv.ConvertOptions]:
        named = {str(position): kind for position, kind in enumerate(types)}
        return (
            arrow_csv.ReadOptions(
                use_threads=False,  # Arrow's own threads would hold the whole file at once
                block_size=block_size,
                skip_rows=skipped,
                column_names=list(named),
                encoding=self.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=odd_rows is not None,  # a span is one block, and needs no search
                ignore_empty_lines=self.width > 1,  # or else an empty line is a blank cell
                invalid_row_handler=odd_rows and odd_rows.add,
            ),
            arrow_csv.ConvertOptions(
                column_types=named, null_values=USUAL_BLANKS, decimal_point=self.decimal or "."
            ),
        )
