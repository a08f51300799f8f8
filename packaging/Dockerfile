# drover and its Python package, for GPU nodes. From the root of the checkout:
#     docker build -f packaging/Dockerfile -t drover .
ARG CUDA=13.0.0

FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
COPY . /source
RUN make -C /source wheel

# This image has cuBLAS and NCCL. The driver comes from the host.
FROM nvidia/cuda:${CUDA}-runtime-ubuntu24.04
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates libavformat60 python3-venv && \
    rm -rf /var/lib/apt/lists/*
RUN --mount=from=build,source=/source/build,target=/build \
    python3 -m venv /opt/drover && /opt/drover/bin/pip install --no-cache-dir /build/drover-*.whl
ENV PATH=/opt/drover/bin:$PATH
ENTRYPOINT ["drover"]
