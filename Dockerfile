FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY app /src/app
COPY prompts /src/prompts
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[semantic]" && rm -r /src

RUN useradd --create-home --uid 10001 orgmem
USER orgmem
WORKDIR /home/orgmem
# Builds the secret scanner's rule cache now, and not at every container's start.
RUN python -c "import orgmem.guard; orgmem.guard.warm_up()"
# The model for search by meaning, so that a container needs no download.
RUN python -m orgmem.recall.embedding Xenova/all-MiniLM-L6-v2

EXPOSE 8080
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["orgmem"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
