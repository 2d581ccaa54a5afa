# From the top of the checkout: docker build -t headroom -f tools/packaging/Dockerfile .
# docs/install.md says how to run it.
FROM debian:12-slim AS build
WORKDIR /source
COPY tools/dev/packages.sh tools/dev/
RUN bash -ec 'source tools/dev/packages.sh; \
      install_packages "${BUILD_PACKAGES[@]}" "${PACKAGING_PACKAGES[@]}"'
COPY CMakeLists.txt ./
COPY docs docs
COPY queries queries
COPY recorder recorder
COPY schema schema
COPY tools tools
RUN bash -ec 'source tools/dev/packages.sh; build build; cd build; cpack'

FROM debian:12-slim
COPY --from=build /source/build/headroom_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/headroom_*.deb sqlite3 \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
VOLUME /var/lib/headroom
ENTRYPOINT ["headroom"]
CMD ["record", "--host-root", "/host"]
