title: Does pretraining help the lung classifier?
bundle: lung_sliding
settings: {recipe: fast}
arms:
  - method: [none, default]
    label_fraction: [0.25, 0.5, 1]
