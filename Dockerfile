FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --release --features kubernetes --bin slotwise \
    && cp target/release/slotwise /slotwise

FROM debian:bookworm-slim
# The certificates are for a database that is reached over TLS.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home slotwise
COPY --from=build /slotwise /usr/local/bin/slotwise
# A number, so that Kubernetes can tell that it is not root.
USER 10001
ENTRYPOINT ["slotwise"]
CMD ["--help"]
