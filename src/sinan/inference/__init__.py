"""Runs models: embeddings, and classifiers of text pairs. Only a child process imports torch."""

import os

# ONNX Runtime reads this as it is imported. Its own switch comes too late: by then it has made a
# device id and begun to report to its makers. The child that converts a model inherits both.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
