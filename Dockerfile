FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      build-essential cmake libcivetweb-dev libcjson-dev libsqlite3-dev libpcre2-dev libcurl4-openssl-dev \
      npm curl ca-certificates unzip
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund
COPY scripts/get-wgpu scripts/
# Another copy of wgpu-native's release archive, for a build that cannot reach GitHub.
ARG WGPU_ARCHIVE_URL
ARG WGPU_ARCHIVE_SHA256
RUN scripts/get-wgpu .deps/wgpu
COPY . .
RUN scripts/build build pertoken -DPT_TESTS=OFF && cmake --install build --component program --strip --prefix /staged

FROM debian:bookworm-slim
# Mesa has the software adapter, and drives AMD and Intel GPUs. NVIDIA's driver comes from the host, and needs
# the other two. These are large: --build-arg GPU_PACKAGES= leaves them out.
ARG GPU_PACKAGES="mesa-vulkan-drivers libegl1 libxext6"
RUN apt-get update && apt-get install -y --no-install-recommends \
      tini libcivetweb1 libcjson1 libsqlite3-0 libpcre2-8-0 libcurl4 ca-certificates libgomp1 libvulkan1 $GPU_PACKAGES \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data pertoken \
    && install -d -o pertoken -g pertoken /data \
    && ln -s /data /var/lib/pertoken
COPY --from=build /staged/ /usr/local/
# The first makes /data every command's data folder. The second keeps Mesa's shader cache out of it.
ENV XDG_DATA_HOME=/var/lib XDG_CACHE_HOME=/tmp NVIDIA_DRIVER_CAPABILITIES=graphics,utility
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --timeout=10s --start-period=10s CMD ["pertoken", "health"]
# tini passes signals on, and reaps what a `docker exec` leaves behind.
ENTRYPOINT ["tini", "-s", "--", "pertoken", "serve", "--listen", "0.0.0.0"]
