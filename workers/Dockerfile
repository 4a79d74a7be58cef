# Build from the project's root: docker build -f workers/Dockerfile .
FROM python:3.12-slim

WORKDIR /app
COPY pyproject.toml README.md ./
COPY streamnb streamnb
RUN pip install --no-cache-dir . && rm -r streamnb && useradd --create-home streamnb
COPY workers/*.py workers/

USER streamnb
# Compiles the default kind's kernels into the image. On another processor they are compiled again at the first event.
RUN echo '{"text": "a", "label": "a"}' | streamnb run - --store memory

CMD ["streamnb", "worker"]
