# Trains a network on the features and alignments of a Kaldi experiment. Put it in the experiment's top
# folder, and run `prepare` first. The result is OUT/final.raw, for Kaldi's nnet3 programs.
kaldi:
  features: data/train_hires
  alignments: exp/pdfs
