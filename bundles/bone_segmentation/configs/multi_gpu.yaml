# An overlay for pretrain.json and train.json: several GPUs or machines share each batch.
#
#   torchrun --standalone --nproc_per_node 4 -m monai.bundle run \
#       --config_file "['configs/train.json','configs/multi_gpu.yaml']" --dataset_dir DIR

+imports:
  - $from ussl_monai.engines.distributed import local_device
device: $local_device()

train#trainer#network:
  _target_: ussl_monai.engines.distributed.replicate
  network: "@network"
train#trainer#loss_function:
  _target_: ussl_monai.losses.WholeBatchLoss
  loss: "@train#objective"
+train#handlers:
  - _target_: ussl_monai.engines.distributed.ShareStatistics

+initialize:
  - _target_: ussl_monai.engines.distributed.join_processes
    device: "@device"
finalize:
  # A process that exits while its last exchange is being cleared away aborts, and takes the others with it.
  - _target_: torch.distributed.barrier
  - _target_: torch.distributed.destroy_process_group
