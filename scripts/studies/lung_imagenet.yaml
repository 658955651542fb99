title: Lung phantom, from ImageNet
bundle: lung_sliding
settings: {recipe: fast}
seeds: 10
share_pretraining: true
arms:
  - {method: [none, default], label_fraction: 0.05}
  - {method: none, label_fraction: 0.1}
