# docker build -t adrank .
# docs/security.md says how to build it with the current gRPC instead of Debian's.
ARG BASE=debian:13-slim
ARG BUILDER=debian:13-slim
ARG MICROMAMBA=mambaorg/micromamba:latest

FROM ${BUILDER} AS build
ARG GRPC=debian
USER root
ENV ADRANK_TOOLS=/opt/adrank
COPY . /src
RUN mkdir -p /opt/adrank && /src/dev package "${GRPC}"

# adrank reads Parquet through the duckdb program, which Debian does not have.
FROM ${MICROMAMBA} AS duckdb
USER root
ENV MAMBA_ROOT_PREFIX=/tmp/conda
RUN micromamba create --yes --prefix /opt/duckdb --override-channels -c conda-forge 'duckdb-cli>=1.3' \
 && mkdir /opt/duckdb/notices && cd /tmp/conda/pkgs \
 && find . -path '*/info/licenses' -exec cp -r --parents {} /opt/duckdb/notices \;

FROM ${BASE}
COPY --from=duckdb /opt/duckdb /opt/duckdb
COPY --from=build /opt/adrank /opt/adrank
COPY --from=build /src/build/*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
 && ln -s /opt/duckdb/bin/duckdb /usr/local/bin/ \
 && install -d -o 65532 -g 65532 /var/lib/adrank-server
USER 65532:65532
EXPOSE 50051 50052 9464
ENTRYPOINT ["adrank-server"]
CMD ["--help"]
