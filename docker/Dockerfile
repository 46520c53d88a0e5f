# EXTRAS=postgres is the slim server. EXTRAS=postgres,train adds torch, for the worker.
FROM python:3.12-slim AS build
ARG EXTRAS=postgres
RUN python -m venv /opt/mien
COPY pyproject.toml README.md /source/
COPY service /source/service
COPY training /source/training
COPY models /source/models
RUN /opt/mien/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home mien && install -d -m 0700 -o mien -g mien /data
COPY --from=build /opt/mien /opt/mien
ENV PATH=/opt/mien/bin:$PATH MIEN_DATA=/data MIEN_HOST=0.0.0.0
USER mien
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["mien"]
CMD ["serve"]
