"""What TensorBoard shows of training, beyond MONAI's own scalars."""

import torch
from ignite.engine import Engine, Events
from monai.engines import SupervisedTrainer
from torch.utils.tensorboard import SummaryWriter

from ussl_monai.metrics import effective_rank, spread

SHOWN_PAIRS = 8


class EpochSummary:
    """Logs each epoch's mean loss and first learning rate. Counts `samples_seen` in the trainer's state."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer = writer

    def attach(self, engine: SupervisedTrainer) -> None:
        engine.state.samples_seen = 0
        engine.add_event_handler(Events.EPOCH_STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._log)
        engine.add_event_handler(Events.COMPLETED, self.writer.close)

    def _start(self, engine: SupervisedTrainer) -> None:
        self.losses: list[torch.Tensor] = []
        self.writer.add_scalar("learning_rate", engine.optimizer.param_groups[0]["lr"], engine.state.epoch)

    def _add(self, engine: SupervisedTrainer) -> None:
        self.losses.append(engine.state.output["loss"].detach())
        engine.state.samples_seen += len(engine.state.output["image"])

    def _log(self, engine: SupervisedTrainer) -> None:
        engine.state.metrics["train_loss"] = loss = torch.stack(self.losses).mean().item()
        self.writer.add_scalar("train_loss", loss, engine.state.epoch)


class PairMonitor:
    """Logs, from each epoch's last batch, some augmented pairs and two signs of collapse."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer = writer

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self)

    def __call__(self, engine: SupervisedTrainer) -> None:
        output, epoch = engine.state.output, engine.state.epoch
        embeddings = output["pred"][:, 0].detach().cpu()
        for name, value in (("spread", spread(embeddings)), ("effective_rank", effective_rank(embeddings))):
            engine.state.metrics[name] = value
            self.writer.add_scalar(f"collapse/{name}", value, epoch)
        # (pairs, 2, 1, H, W) to one picture with each pair's views above one another.
        views = torch.nn.functional.pad(output["image"][:SHOWN_PAIRS, :, 0], (0, 2, 0, 2), value=255)
        sheet = views.permute(1, 2, 0, 3).flatten(2).flatten(0, 1)
        self.writer.add_image("pairs", sheet.clamp(0, 255).byte().cpu(), epoch, dataformats="HW")
