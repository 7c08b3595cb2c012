# From the root of the repository: docker build -f deploy/Dockerfile -t treeline .
FROM --platform=$BUILDPLATFORM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=devel
RUN scripts/dist.sh "linux/$TARGETARCH" \
    && mkdir -p /image/usr/local/bin /image/usr/share/doc/treeline /image/etc/ssl/certs /empty \
    && cp dist/treeline-linux-* /image/usr/local/bin/treeline \
    && cp dist/LICENSE dist/THIRD-PARTY-LICENSES.txt /image/usr/share/doc/treeline/ \
    && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /empty /state
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
# The page stays on the container's loopback address until TREELINE_HTTP_ADDR opens it.
ENV PATH=/usr/local/bin TREELINE_STATE_DIR=/state TREELINE_METRICS_ADDR=:9090
VOLUME /state
EXPOSE 9090
ENTRYPOINT ["treeline"]
CMD ["run"]
