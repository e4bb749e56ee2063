# "make dist" copies this file beside its archives. Build the image there:
#
#   podman build -t reckon dist

FROM alpine:3.22 AS archive
ARG TARGETARCH
ADD reckon_*_linux_${TARGETARCH}.tar.gz /unpacked/

# Providers and commands need a shell, and a run records its revision with git.
FROM alpine:3.22
RUN apk add --no-cache ca-certificates git && adduser -D -u 65532 reckon
COPY --from=archive /unpacked/*/reckon /usr/local/bin/reckon
USER 65532
WORKDIR /home/reckon
ENTRYPOINT ["reckon"]
