description: Any language, no download.
steps:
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
