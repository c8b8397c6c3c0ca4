# The same image as `cargo xtask dist` makes, for those who would rather build it with a container engine.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo xtask dist

FROM scratch
COPY --from=build /source/dist/fleetyard /usr/local/bin/fleetyard
ENV PATH=/usr/local/bin
USER 1000:1000
ENTRYPOINT ["fleetyard"]
