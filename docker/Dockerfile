# From the top of the tree: docker build -f docker/Dockerfile -t freshet .
# Debian 13, because the librdkafka of Debian 12 cannot log in to Kafka 4 with SCRAM.

FROM debian:trixie-slim AS build
WORKDIR /src
COPY scripts scripts
RUN scripts/install.sh build
COPY . .
RUN cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DFRESHET_TESTS=OFF \
    && cmake --build build \
    && cmake --install build --prefix /opt/freshet --strip

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libcctz2.4 libcurl4t64 libedit2 \
        libjansson4 libmariadb3 libmicrohttpd12t64 libpq5 librdkafka1 libsimdjson25 \
        libpcre2-8-0 libsnappy1v5 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/freshet --create-home freshet
COPY --from=build /opt/freshet /usr/local

# An address beyond loopback needs a token, so the agent starts only with FRESHET_TOKEN set.
ENV FRESHET_DATA=/var/lib/freshet/data FRESHET_HTTP=0.0.0.0:8470 FRESHET_PG=0.0.0.0:5470
USER 10001:10001
WORKDIR /var/lib/freshet
VOLUME /var/lib/freshet
EXPOSE 8470 5470
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["freshet", "status", "--ready"]
ENTRYPOINT ["freshet"]
CMD ["run"]
