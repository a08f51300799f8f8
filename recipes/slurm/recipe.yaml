# Hundreds of hours, on several GPUs. `start` runs it through Slurm.
corpus: data/train            # a Kaldi data folder, or a folder of recordings
lexicon: data/local/dict
input: {folder: .}            # what wav.scp names is below here
egs: {chunk_frames: 150, shard_frames: 400000}
nnet:
  minibatch_chunks: 128
  epochs: 4
  layers:
    - {offsets: [-2, -1, 0, 1, 2], dim: 1024}
    - {offsets: [-1, 0, 1], dim: 1024}
    - {offsets: [-1, 0, 1], dim: 1024}
    - {offsets: [-3, 0, 3], dim: 1024}
    - {offsets: [-3, 0, 3], dim: 1024}
    - {offsets: [-3, 0, 3], dim: 1024}
