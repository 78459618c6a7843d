FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY locks/run.txt .
RUN python -m venv /opt/bayesd \
    && /opt/bayesd/bin/pip install --no-cache-dir --no-deps --requirement run.txt
COPY . .
RUN /opt/bayesd/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13-slim-trixie
# Parquet files name time zones such as US/Eastern, which Debian keeps in a package of their own.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tzdata tzdata-legacy \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/bayesd /opt/bayesd
# Kernels are compiled at first start, for the CPU that will run them.
RUN useradd --create-home --uid 10001 bayesd \
    && install --directory --owner bayesd /var/cache/bayesd /var/lib/bayesd
ENV PATH=/opt/bayesd/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/bayesd \
    BAYESD_DATA_DIR=/var/lib/bayesd
USER bayesd
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["bayesd"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
