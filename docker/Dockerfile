# Build from the repository's root: docker build --file docker/Dockerfile --tag labeler .
FROM python:3.11-slim AS build
ARG EXTRAS=postgres,cluster,sound,stats,plots,voids
WORKDIR /source
COPY pyproject.toml setup.py README.md ./
COPY labeler labeler
COPY migrations migrations
COPY templates templates
RUN python -m venv /opt/labeler
RUN /opt/labeler/bin/pip install --no-cache-dir ".[${EXTRAS}]"
COPY docker/healthcheck.py /opt/labeler/

# For services that serve no pages. `compose up --wait` fails on a health check that is disabled.
FROM python:3.11-slim AS background
RUN useradd --uid 10001 --create-home --home-dir /var/lib/labeler labeler
COPY --from=build /opt/labeler /opt/labeler
ENV PATH=/opt/labeler/bin:$PATH
ENV LABELER_HOME=/var/lib/labeler
ENV LABELER_HOST=0.0.0.0
ENV LABELER_PORT=8000
USER 10001
WORKDIR /var/lib/labeler
VOLUME /var/lib/labeler

FROM background
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s CMD ["python", "/opt/labeler/healthcheck.py"]
CMD ["labeler", "serve"]
