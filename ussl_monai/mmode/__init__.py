"""Beam region, pleural line and M-mode extraction: arrays in, arrays out."""

from ussl_monai.mmode.beam import find_beam
from ussl_monai.mmode.frozen import is_frozen
from ussl_monai.mmode.pleura import Box, locate_pleura
from ussl_monai.mmode.ranking import rank_columns

__all__ = ["Box", "find_beam", "is_frozen", "locate_pleura", "rank_columns"]
