# Three targets: `server` (the default), `worker` with torch for CPUs, and `gpu` with CUDA.
FROM python:3.14-slim AS base
RUN useradd --uid 10001 --create-home mien \
    && install -d -m 0700 -o mien -g mien /data \
    && python -m venv /opt/mien
COPY constraints.txt /opt/mien/
ENV PATH=/opt/mien/bin:$PATH MIEN_DATA=/data MIEN_HOST=0.0.0.0 \
    PIP_CONSTRAINT=/opt/mien/constraints.txt PIP_ONLY_BINARY=:all: PIP_NO_CACHE_DIR=1
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["mien"]
CMD ["serve"]

FROM base AS worker
# These builds satisfy the lock, so the next step leaves them, and takes no CUDA.
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch torchvision
RUN --mount=target=/source pip install "/source[postgres,train]"
USER mien
HEALTHCHECK NONE
CMD ["worker"]

FROM base AS gpu
RUN pip install torch torchvision
RUN --mount=target=/source pip install "/source[postgres,train]" \
    && python /source/docker/float32.py \
    && pip uninstall --yes onnxruntime \
    && pip install onnxruntime-gpu
# ONNX Runtime takes the CUDA libraries that came with torch.
ARG NVIDIA=/opt/mien/lib/python3.14/site-packages/nvidia
ENV LD_LIBRARY_PATH=$NVIDIA/cu13/lib:$NVIDIA/cudnn/lib
USER mien

FROM base AS server
RUN --mount=target=/source pip install "/source[postgres]"
USER mien
