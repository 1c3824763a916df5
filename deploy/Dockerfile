# Built from the repository's root, as compose.yaml does.
FROM python:3.14-slim
COPY pyproject.toml hatch_build.py README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir "/source[serve]" && rm -r /source && useradd --create-home --groups video handflow
USER handflow
ENTRYPOINT ["handflow"]
CMD ["serve", "/config/home.toml"]
