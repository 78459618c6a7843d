"""The whole API: its routes, and what every request passes through."""

import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware

from service import VERSION, openapi, pages
from service.backend import Backend
from service.errors import leave_errors_to_middleware
from service.formats import FORMATS, netcdf
from service.middleware.access import DOCS_ASSETS, AccessMiddleware
from service.middleware.body import BodyLimitMiddleware
from service.middleware.outcome import OutcomeMiddleware
from service.middleware.proxy import PrefixMiddleware
from service.pages.forms import RefusalPageMiddleware
from service.pools import CallerMiddleware
from service.routes import compare, datasets, health, jobs
from service.routes.draws import draws_routes
from service.routes.predictions import prediction_routes
from service.routes.report import report_routes
from service.routes.results import ADDRESSES
from service.routes.tables import table_routes

_NOT_WORTH_COMPRESSING = (
    *DEFAULT_EXCLUDED_CONTENT_TYPES,
    FORMATS["xlsx"].media_type,
    FORMATS["parquet"].media_type,
    netcdf.MEDIA_TYPE,
)


def create_app(backend: Backend, *, is_bound_to_loopback: bool) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(backend.stop)

    app = FastAPIOffline(
        title="bayesd",
        summary="Send a table and a model; read the posterior as tables.",
        version=VERSION,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        # Highlighting a long table would freeze the page.
        swagger_ui_parameters={"validatorUrl": None, "syntaxHighlight": False},
        lifespan=lifespan,
        middleware=[
            Middleware(OutcomeMiddleware),
            Middleware(PrefixMiddleware),
            Middleware(RefusalPageMiddleware),
            Middleware(AccessMiddleware, backend.database, is_bound_to_loopback),
            Middleware(CallerMiddleware),
            Middleware(BodyLimitMiddleware, backend.settings),
            Middleware(
                GZipMiddleware, compresslevel=1, exclude_content_types=_NOT_WORTH_COMPRESSING
            ),
        ],
    )
    app.state.backend = backend
    leave_errors_to_middleware(app)

    app.include_router(datasets.router)
    app.include_router(jobs.router)
    for address in ADDRESSES:
        for routes in (table_routes, draws_routes, prediction_routes, report_routes):
            app.include_router(routes(address))
    app.include_router(compare.router)
    app.include_router(health.router)
    app.include_router(pages.router)

    from_routes = app.openapi
    app.openapi = lambda: openapi.completed(from_routes())  # type: ignore[method-assign]
    return app
