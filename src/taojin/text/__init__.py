"""The shared text kernels: UTF-8, character classes, tokens, code detection and rewriting."""
