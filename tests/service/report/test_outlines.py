from runtime.settings import Settings
from service.backend import Backend
from service.report import outlines
from service.schemas import JobRequest
from service.submission import submit
from store import jobs
from tests.support.programs import eventually
from tests.support.requests import line_job


def test_a_kind_with_no_outline_gets_the_common_parts(tmp_path, monkeypatch):
    monkeypatch.delitem(outlines._OUTLINES, "regression")
    backend = Backend(Settings(data_dir=tmp_path, database_url=None, broker_url=None))
    backend.start()
    try:
        job = submit(backend, "default", JobRequest(**line_job()))
        eventually(lambda: jobs.get(backend.database, "default", job.id).is_finished)
        page = backend.reports.page(jobs.get(backend.database, "default", job.id)).decode()
    finally:
        backend.stop()
    assert page.count("<svg") == 4
    for part in ("The chains converged", "table-summary", "table-diagnostics", "To repeat"):
        assert part in page
