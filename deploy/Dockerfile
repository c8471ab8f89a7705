# greenrail and git. Add your agents and your project's build tools in an image that starts FROM this one.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path crates/greenrail --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home greenrail \
    && install -d -o greenrail /state /exchange
COPY --from=build /usr/local/bin/greenrail /usr/local/bin/
USER greenrail
ENV GREENRAIL_HOME=/state
WORKDIR /home/greenrail
ENTRYPOINT ["greenrail"]
