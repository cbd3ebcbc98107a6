description: Any language, no download.
steps:
  - url
  - extract: {only_html_input: true}
  - normalize
  - strip_noise
  - length
  - characters
  - sentences
  - gopher_repetition
  - entropy
  - exact
  - minhash
  - pii
  - length: {name: final_length}
