# One image for every service. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t ebenezer:0.1.0 .
FROM python:3.13-slim-trixie AS build
WORKDIR /src
COPY requirements/run.lock requirements/
RUN python -m venv --without-pip /opt/ebenezer
RUN python -m pip --python /opt/ebenezer/bin/python install --require-hashes --no-deps -r requirements/run.lock
COPY pyproject.toml README.md LICENSE ./
COPY contracts contracts
COPY ebenezer ebenezer
COPY services services
RUN python -m pip --python /opt/ebenezer/bin/python install --no-deps .

FROM python:3.13-slim-trixie
# For `ebenezer backup` and `ebenezer restore`.
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-client-17 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home ebenezer
COPY --from=build /opt/ebenezer /opt/ebenezer
ENV PATH=/opt/ebenezer/bin:$PATH
USER 10001:10001
ENTRYPOINT ["ebenezer"]
CMD ["--help"]
