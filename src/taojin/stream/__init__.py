"""`taojin stream`: a recipe between Kafka topics, or from a topic to files."""
