"""What TensorBoard shows of training, beyond MONAI's own scalars."""

import torch
from ignite.engine import Engine, Events
from monai.engines import SupervisedTrainer
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from torch.utils.tensorboard import SummaryWriter

from ussl_monai.data.processes import gather
from ussl_monai.metrics import effective_rank, spread
from ussl_monai.metrics.reconstruction import masked_cosine_similarity

SHOWN, MAX_SHEETS = 8, 30


class EpochSummary:
    """Logs each epoch's mean loss and first learning rate. Counts `samples_seen` in the trainer's state."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer = writer

    def attach(self, engine: SupervisedTrainer) -> None:
        engine.state.samples_seen = 0
        engine.add_event_handler(Events.STARTED, self._forget_unsaved)
        engine.add_event_handler(Events.EPOCH_STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._log)
        engine.add_event_handler(Events.COMPLETED, self.writer.close)

    def _forget_unsaved(self, engine: SupervisedTrainer) -> None:
        """Has TensorBoard drop what a killed attempt logged after its last saved epoch."""
        start = Event(session_log=SessionLog(status=SessionLog.START))
        if self.writer.file_writer:
            self.writer.file_writer.add_event(start, engine.state.epoch + 1)

    def _start(self, engine: SupervisedTrainer) -> None:
        self.losses: list[torch.Tensor] = []
        self.samples = 0
        self.writer.add_scalar("learning_rate", engine.optimizer.param_groups[0]["lr"], engine.state.epoch)

    def _add(self, engine: SupervisedTrainer) -> None:
        self.losses.append(engine.state.output["loss"].detach())
        self.samples += len(engine.state.output["image"])

    def _log(self, engine: SupervisedTrainer) -> None:
        engine.state.metrics["train_loss"] = loss = torch.stack(self.losses).mean().item()
        engine.state.samples_seen += int(gather(torch.tensor([self.samples])).sum())
        self.writer.add_scalar("train_loss", loss, engine.state.epoch)
        self.writer.flush()


class PairMonitor:
    """Logs, from each epoch's last batch, some augmented pairs and two signs of collapse."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer = writer

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_COMPLETED, self)

    def __call__(self, engine: SupervisedTrainer) -> None:
        output, epoch = engine.state.output, engine.state.epoch
        embeddings = gather(output["pred"][:, 0].detach()).cpu()
        for name, value in (("spread", spread(embeddings)), ("effective_rank", effective_rank(embeddings))):
            engine.state.metrics[name] = value
            self.writer.add_scalar(f"collapse/{name}", value, epoch)
        _add_sheet(self.writer, "pairs", output["image"][:, :, 0], epoch)


class ReconstructionMonitor:
    """Logs each epoch's cosine similarity over the hidden area, and at times some reconstructions."""

    def __init__(self, writer: SummaryWriter) -> None:
        self.writer = writer
        self.similarities: list[torch.Tensor] = []

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._log)

    def _add(self, engine: SupervisedTrainer) -> None:
        output = engine.state.output
        self.similarities.append(masked_cosine_similarity(output["pred"].detach(), output["image"]))

    def _log(self, engine: SupervisedTrainer) -> None:
        state = engine.state
        state.metrics["cosine_similarity"] = similarity = gather(torch.cat(self.similarities)).mean().item()
        self.similarities.clear()
        self.writer.add_scalar("cosine_similarity", similarity, state.epoch)
        if (state.max_epochs - state.epoch) % max(1, state.max_epochs // MAX_SHEETS) == 0:
            images, (made, hidden) = state.output["image"][:, 0], state.output["pred"].detach().unbind(dim=1)
            rows = [images, images * (1 - hidden), images.lerp(255 * made.float(), hidden.float())]
            _add_sheet(self.writer, "reconstructions", torch.stack(rows, dim=1), state.epoch)


def _add_sheet(writer: SummaryWriter, tag: str, samples: torch.Tensor, epoch: int) -> None:
    """Grey levels (samples, views, H, W) as one picture, with each sample's views above one another."""
    tiles = torch.nn.functional.pad(samples[:SHOWN], (0, 2, 0, 2), value=255)
    sheet = tiles.permute(1, 2, 0, 3).flatten(2).flatten(0, 1)
    writer.add_image(tag, sheet.clamp(0, 255).byte().cpu(), epoch, dataformats="HW")
