# Build this from fleet's checkout. The Python and Ray versions must match the runner's.
FROM python:3.12-slim
# KubeRay's health checks use wget.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap git wget \
    && rm -rf /var/lib/apt/lists/*
COPY . /tmp/fleet
RUN pip install --no-cache-dir '/tmp/fleet[ray]' 'ray[default]==2.61.0' && rm -rf /tmp/fleet
# Add your project's toolchain here.
RUN useradd --create-home fleet
USER fleet
