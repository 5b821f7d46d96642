# Weft's image. From the top of the tree: docker build -f containers/Dockerfile .
# For fabrics with rxe hosts, add --build-arg RXE=yes.

# Any Debian 12.
ARG BASE_IMAGE=debian:12-slim
# Where to compile, if not on BASE_IMAGE. To reuse a compiler cache, that image sets CCACHE_DIR, and
# SOURCE_DIR to the path at which the cache was filled.
ARG BUILD_IMAGE=

FROM ${BUILD_IMAGE:-$BASE_IMAGE} AS build
WORKDIR ${SOURCE_DIR:-/src}
COPY scripts/setup.sh scripts/
RUN bash -c 'source scripts/setup.sh && install_missing "${BUILD_PACKAGES[@]}"'
COPY . .
RUN scripts/install /installed && ccache --show-stats

FROM ${BASE_IMAGE} AS tools
# tcpdump would change to a user of its own, which takes two more capabilities.
RUN apt-get -qq -o Acquire::Retries=3 update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
      install --no-install-recommends \
      libarchive13 libbsd0 libcpp-httplib0.11 libfmt9 libisal2 libnl-route-3-200 libnuma1 \
      libprotobuf-lite32 libspdlog1.10 libyaml-0-2 libyaml-cpp0.7 \
      ibverbs-utils iperf3 iproute2 iputils-ping perftest rdmacm-utils tcpdump traceroute \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && printf '#!/bin/sh\nexec /usr/bin/tcpdump -Z root "$@"\n' >/usr/local/bin/tcpdump \
 && chmod +x /usr/local/bin/tcpdump

FROM tools
# An argument and not a stage, since the classic builder makes every stage before its target.
ARG RXE=
COPY scripts/guest scripts/setup.sh /usr/local/lib/weft/scripts/
COPY containers/rxe/init.sh /usr/local/lib/weft/containers/rxe/
RUN if [ -n "$RXE" ]; then \
      /usr/local/lib/weft/scripts/guest \
      && apt-get -qq -o Dpkg::Use-Pty=0 purge --autoremove binutils busybox-static cpio kmod \
      && apt-get clean && rm -rf /var/lib/apt/lists/*; \
    fi
COPY --from=build /installed/ /usr/local/
RUN ldconfig
# Fails if a library is missing above.
RUN for program in weft weft-hostagent weft-switchd weft-rxe; do $program --help >/dev/null || exit; done \
 && ! ldd /usr/local/lib/weft/bin/weft-verbs | grep "not found"
WORKDIR /weft
COPY examples examples
CMD ["weft", "--help"]
