"""From a web page to its main text."""
