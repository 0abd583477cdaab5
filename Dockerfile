# docker build -t adrank .
# docker build -t adrank --build-arg GRPC=current .    (conda-forge's gRPC; see docs/security.md)
ARG BASE=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2
ARG GRPC=debian

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS tools-debian

FROM ${BASE} AS tools-current
COPY --from=micromamba /bin/micromamba /usr/local/bin/

FROM tools-${GRPC} AS build
ARG GRPC
ENV ADRANK_TOOLS=/opt/adrank
COPY . /src
RUN mkdir -p /opt/adrank && /src/dev package "${GRPC}"

FROM ${BASE}
COPY --from=build /opt/adrank /opt/adrank
COPY --from=build /src/build/*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 65532:65532
EXPOSE 50051 50052 9464
ENTRYPOINT ["adrank-server"]
CMD ["--help"]
