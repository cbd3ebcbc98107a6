description: The published FineWeb rules (FineWeb-2's for Chinese), then MinHash and PII. Blunt, but comparable.
steps:
  - extract: {only_html_input: true}
  - gopher_repetition: {spare_code: false}
  - gopher_quality: {spare_code: false, by_language: {Hani: {min_letter_tokens: 0.844}}}
  - c4
  - fineweb_quality: {spare_code: false}
  - minhash: {threshold: 0.75}
  - pii
