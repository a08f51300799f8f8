# Trains the ready English model. `train` puts these inputs beside it, runs it and packs the result.
corpus: corpus
lexicon: lexicon.dict
language: en
optional:
  silence: {examples: pauses}
tri:
  states: 1000
  gaussians: 8000
augment:
  copies: 4
  speed: 0.1
  volume: 9
  noise: noise
  snr_low: 8
  snr_high: 30
  reverberation: rooms
  probability: 0.4
  telephone: 0.3
  time_masks: 1
  frequency_masks: 1
nnet:
  epochs: 15
  realignments: 0
  layers:
    - {offsets: [-2, -1, 0, 1, 2], dim: 384}
    - {offsets: [-1, 0, 1], dim: 384}
    - {offsets: [-2, 0, 2], dim: 384}
    - {offsets: [-2, 0, 2], dim: 384}
