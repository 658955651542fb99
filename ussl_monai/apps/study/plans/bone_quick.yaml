title: Does pretraining help segmentation?
bundle: bone_segmentation
settings: {recipe: fast}
arms:
  - method: [none, default]
    label_fraction: [0.25, 0.5, 1]
