"""Runs models: embeddings, and classifiers of text pairs. Only a child process imports torch."""
