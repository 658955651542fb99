title: Lung phantom, from random weights
bundle: lung_sliding
settings: {recipe: fast, init: random, pretrain.epochs: 40}
arms:
  - method: [none, barlow_twins, simclr, vicreg]
    label_fraction: [0.1, 1]
  # To tell pretraining from longer training.
  - {method: none, train.epochs: 70, train.recipes#fast#hold_epochs: 63}
