title: Fetal heads in HC18, a stand-in task
bundle: bone_segmentation
settings: {recipe: fast, train.epochs: 3}
seeds: 3
share_pretraining: true
arms:
  - method: [none, mae, simmim]
    label_fraction: [0.107, 1]
