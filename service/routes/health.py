"""/healthz, /readyz and /metrics"""

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from pydantic import BaseModel

from service import VERSION
from service.backend import TheBackend
from service.metrics import JobMetrics
from store.errors import DiskFullError

router = APIRouter(tags=["operation"])


class Health(BaseModel):
    status: str = "ok"
    version: str = VERSION


@router.get("/healthz")
async def is_alive() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def is_ready(backend: TheBackend) -> Health:
    """The database has room, it and the broker answer, and an embedded worker has its kernels."""
    try:
        backend.database.check_ready()
    except DiskFullError as error:
        raise HTTPException(503, str(error)) from None
    if not backend.sweeper.broker_is_reachable:
        raise HTTPException(503, "The broker is unreachable. Jobs are accepted, and wait for it.")
    if backend.settings.broker_url is None and backend.why_no_kernels:
        raise HTTPException(503, backend.why_no_kernels)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(backend: TheBackend) -> bytes:
    """Totals over all owners, for Prometheus. Every API process gives the same figures."""
    return generate_latest(JobMetrics(backend.database))
