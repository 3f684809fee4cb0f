# docker build -t autoclaw .                      the binary, a shell, git, curl and jq
# docker build -t autoclaw:full --target full .   also Chromium, and CJK and emoji fonts
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X autoclaw/internal/cli.version=${VERSION}" -o /autoclaw .

FROM ${BASE_IMAGE} AS base
# A mounted checkout belongs to another user, and an arbitrary user id has no name for git to commit with.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl git jq tzdata \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && git config --system --add safe.directory '*' \
 && git config --system user.name autoclaw \
 && git config --system user.email autoclaw@localhost \
 && install -d -m 1777 /workspace
# The container is the boundary. Landlock is used as well where the kernel has it.
ENV AUTOCLAW_SANDBOX=best-effort LANG=C.UTF-8
WORKDIR /workspace
# Stays writable under --read-only.
VOLUME /tmp
ENTRYPOINT ["autoclaw"]

FROM base AS full
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# Chromium's own sandbox needs user namespaces, which a container does not have.
ENV AUTOCLAW_BROWSER_ARGS=--no-sandbox
COPY --from=build /autoclaw /usr/local/bin/autoclaw

FROM base AS default
COPY --from=build /autoclaw /usr/local/bin/autoclaw
