"""The built-in models, their training, and adapters to outside ones."""
