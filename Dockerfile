# The image holds the binary of a release archive:
#   make dist && docker build -f Dockerfile -t flate dist
FROM gcr.io/distroless/static-debian12:nonroot
ARG TARGETARCH
ADD flate_*_linux_${TARGETARCH}.tar.gz /usr/local/bin/
# Any user can write here, so the image also runs under --user.
ENV XDG_CACHE_HOME=/tmp
WORKDIR /repo
ENTRYPOINT ["/usr/local/bin/flate"]
