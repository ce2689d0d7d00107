# The program and what it runs, on Debian 12, as a user with no rights. See docs/how-to/install.md.
ARG BASE=docker.io/library/debian:12-slim

FROM ${BASE} AS build
WORKDIR /source
COPY scripts/setup-common scripts/setup-packages scripts/
RUN scripts/setup-packages build package
COPY . .
RUN make package

FROM scratch AS package
COPY --from=build /source/build/repool_*.deb /

FROM ${BASE}
# tini passes signals on and reaps what ssh and git leave behind. ssh refuses a user that has no entry in passwd.
# hadolint ignore=DL3008
RUN --mount=from=package,target=/package \
  apt-get update \
  && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /package/repool_*.deb age gpg tini \
  && rm -rf /var/lib/apt/lists/* \
  && groupadd --gid 65532 repool \
  && useradd --no-log-init --uid 65532 --gid 65532 --create-home repool
USER 65532:65532
ENV HOME=/home/repool
WORKDIR /home/repool
ENTRYPOINT ["tini", "--", "repool"]
CMD ["--help"]
