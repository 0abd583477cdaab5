# docker build -t adrank .
# docs/security.md says how to build it with the current gRPC instead of Debian's.
ARG BASE=debian:12-slim
ARG BUILDER=debian:12-slim

FROM ${BUILDER} AS build
ARG GRPC=debian
USER root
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
