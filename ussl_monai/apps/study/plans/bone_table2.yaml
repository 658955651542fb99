title: Models A to E and SimMIM (the design of the wrist paper's Table II)
bundle: bone_segmentation
arms:
  - {name: A, method: none}
  - {name: B, method: mae, reconstruction_loss: mse, embedding: vit}
  - {name: C, method: mae, reconstruction_loss: mse, embedding: resnet}
  - {name: D, method: mae, reconstruction_loss: rmse_mae, embedding: vit}
  - {name: E, method: mae, reconstruction_loss: rmse_mae, embedding: resnet}
  - {method: simmim}
table:
  rows: [score]
  columns: [name]
  show: [method, reconstruction_loss, embedding, cosine_similarity, dice, jaccard]
