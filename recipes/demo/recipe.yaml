# 25 minutes of telephone prompts by one speaker, and the CMU dictionary.
# `prepare` copies this file beside the corpus that it makes.
corpus: corpus
lexicon: lexicon.dict
optional:
  silence: {probability: 0.5}
  noise: {probability: 0.02, label: "<noise>"}
nnet:
  layers:
    - {offsets: [-2, -1, 0, 1, 2], dim: 192}
    - {offsets: [-1, 0, 1], dim: 192}
    - {offsets: [-2, 0, 2], dim: 192}
