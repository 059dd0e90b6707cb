# One image for every service and for Ray's nodes. Build from the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t plait:0.1.0 .
#   docker build -f deploy/Dockerfile --target gpu -t plait:0.1.0-gpu .
FROM python:3.11-slim-bookworm AS base
# KubeRay's probes call wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -r /var/lib/apt/lists \
 && pip install --no-cache-dir uv \
 && useradd --uid 10001 --create-home plait \
 && install --directory --owner plait /data /artifacts \
 && echo '{}' > /home/plait/ray_bootstrap_config.yaml
# Without that file, Ray's head asks cloud metadata addresses where it is.
ENV GRPC_ENABLE_FORK_SUPPORT=0 RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// \
    HF_HOME=/opt/models PLAIT_FOLDER=/data \
    UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY libs /src/libs
COPY services /src/services
# The default encoder is built in, so that a running container fetches nothing.
COPY <<-PYTHON /src/fetch.py
	from plait.adapters.encoder import Encoder, trainable
	Encoder()(["variable"])
	trainable(None)
PYTHON

FROM base AS gpu
RUN uv pip install -c /src/constraints.txt "/src[cluster]" "ray[default]" \
 && uv pip uninstall faiss-cpu && uv pip install faiss-gpu \
 && python /src/fetch.py && chmod -R a+rX /opt/models
ENV HF_HUB_OFFLINE=1
USER 10001
CMD ["plait", "serve"]

FROM base AS cpu
RUN uv pip install --torch-backend cpu -c /src/constraints.txt "/src[cluster]" "ray[default]" \
 && python /src/fetch.py && chmod -R a+rX /opt/models
ENV HF_HUB_OFFLINE=1
USER 10001
CMD ["plait", "serve"]
