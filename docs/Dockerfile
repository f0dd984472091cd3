# This file has not been built or run. From the repository's root:
#
#   docker build --file docs/Dockerfile --tag sealpost .
#   docker run --detach --name sealpost --restart on-failure --stop-timeout 75 \
#     --publish 127.0.0.1:7480:7480 --volume sealpost:/data sealpost
#   docker exec sealpost cat /data/admin.key

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package sealpost

FROM debian:bookworm-slim
RUN useradd --system --uid 7480 sealpost && install --directory --owner sealpost --mode 0700 /data
COPY --from=build /source/target/release/sealpost /usr/local/bin/
USER 7480
ENV SEALPOST_DATA_DIR=/data SEALPOST_LISTEN=0.0.0.0:7480
VOLUME /data
EXPOSE 7480
ENTRYPOINT ["sealpost"]
CMD ["serve"]
