"""Adapters to the models of other libraries. Each library is an extra."""
