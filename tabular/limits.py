"""The sizes past which input is refused. Each is a setting: `max_rows` is BAYESD_MAX_ROWS."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from tabular.messages import LimitError

MIB = 2**20
_COPIES_OF_A_LABEL = 24  # in the stored tables, as frames, JSON and the database's buffers


class Footprint(NamedTuple):
    """Roughly the bytes that a fit takes, which its shape gives before anything is built."""

    shared: int
    each_chain: int
    each_draw: int
    labels: int = 0  # those of all the parameters, end to end

    def total(self, chains: int, draws: int) -> int:
        each_chain = self.each_chain + 2 * draws * self.each_draw
        return self.shared + _COPIES_OF_A_LABEL * self.labels + chains * each_chain


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True)

    max_upload_bytes: PositiveInt = Field(512 * MIB, description="bytes in a request")
    max_json_bytes: PositiveInt = Field(64 * MIB, description="bytes in a JSON request")
    max_unpacked_bytes: PositiveInt = Field(2048 * MIB, description="bytes once unpacked")
    max_rows: PositiveInt = Field(5_000_000, description="rows")
    max_columns: PositiveInt = Field(5_000, description="columns")
    max_name_length: PositiveInt = Field(1_000, description="characters in a name")
    max_items: PositiveInt = Field(300, description="items")
    max_coefficients: PositiveInt = Field(500, description="coefficients in a formula")
    max_chains: PositiveInt = Field(32, description="chains")
    max_draws_bytes: PositiveInt = Field(1024 * MIB, description="bytes of stored draws")
    max_memory_bytes: PositiveInt = Field(8192 * MIB, description="bytes of estimated memory")
    max_prediction_cells: PositiveInt = Field(50_000_000, description="cells in a prediction")

    def check(self, limit: str, size: int, advice: str = "") -> None:
        """Refuse a `size` that is past the limit with this name."""
        allowed = getattr(self, limit)
        if size > allowed:
            counted = type(self).model_fields[limit].description
            raise LimitError(
                f"{size:,} {counted} is past the limit of {allowed:,} "
                f"(the setting BAYESD_{limit.upper()}). {advice}".strip()
            )

    def check_footprint(self, footprint: Footprint) -> None:
        """Refuse a fit that has no room for even one chain."""
        self.check("max_memory_bytes", footprint.total(1, 1), "Use fewer rows or columns.")
