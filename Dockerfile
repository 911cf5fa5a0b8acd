FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY Makefile ./
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH make static VERSION=$VERSION OUT=/indexer

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /indexer /usr/bin/indexer
COPY mappings /mappings
ENV PATH=/usr/bin
# Maestro's user, so that the files which were mounted for it can still be read.
USER 9999:9999
EXPOSE 11235
HEALTHCHECK --interval=15s --timeout=5s --start-period=5s CMD ["indexer", "health"]
ENTRYPOINT ["indexer"]
