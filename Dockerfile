FROM python:3.11-slim AS build
COPY . /src
RUN python -m venv /opt/metasift && /opt/metasift/bin/pip install --no-cache-dir /src


FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home metasift \
    && install -d -o metasift -m 700 /data /var/cache/metasift
COPY --from=build /opt/metasift /opt/metasift

# Numba keys its cache by CPU model, so kernels built for this machine would be compiled again on
# every other. "generic" runs anywhere; --build-arg CPU=x86-64-v3 allows AVX2.
ARG CPU=generic
ENV PATH=/opt/metasift/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/metasift \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES=""
USER 10001

# Compile the kernels, with a stream long enough to hold a change of regime.
RUN metasift demo --print 6000 > /tmp/desk.jsonl \
    && metasift filter /tmp/desk.jsonl --state /tmp/state > /dev/null \
    && python -c "from metasift.daemon.warm_up import exercise; exercise()" \
    && echo '{"session": "a", "page": "/"}' | metasift links follow - > /dev/null \
    && rm -r /tmp/desk.jsonl /tmp/state

# This address needs a token: pass METASIFT_HTTP_TOKEN, or the daemon refuses to start.
ENV METASIFT_STATE=/data METASIFT_HTTP_HOST=0.0.0.0 METASIFT_HTTP_PORT=8470
# `forget` makes a temporary copy of the store, which only the volume has room for.
ENV SQLITE_TMPDIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8470
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD python -c "import os, sys, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['METASIFT_HTTP_PORT'])); c.request('GET', '/readyz'); r = c.getresponse(); print(r.read().decode()); sys.exit(r.status != 200)"
ENTRYPOINT ["metasift"]
CMD ["run"]
