# Weft's image. From the top of the tree: docker build -f containers/Dockerfile .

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
RUN scripts/build && ccache --show-stats \
 && install -D --strip -t /programs build/bin/weft build/bin/weft-hostagent build/bin/weft-switchd

FROM ${BASE_IMAGE} AS tools
# tcpdump would change to a user of its own, which takes two more capabilities.
RUN apt-get -qq -o Acquire::Retries=3 update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o Dpkg::Use-Pty=0 \
      install --no-install-recommends \
      libbsd0 libcpp-httplib0.11 libfmt9 libhwy1 libisal2 libnl-route-3-200 libnuma1 \
      libprotobuf-lite32 libspdlog1.10 libyaml-cpp0.7 \
      ibverbs-utils iperf3 iproute2 iputils-ping perftest tcpdump traceroute \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && printf '#!/bin/sh\nexec /usr/bin/tcpdump -Z root "$@"\n' >/usr/local/bin/tcpdump \
 && chmod +x /usr/local/bin/tcpdump

FROM tools
COPY --from=build /programs/ /usr/local/bin/
# Fails if a library is missing above.
RUN for program in weft weft-hostagent weft-switchd; do $program --help >/dev/null || exit; done
WORKDIR /weft
COPY examples examples
CMD ["weft", "--help"]
