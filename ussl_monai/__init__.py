"""Self-supervised learning from ultrasound: the parts behind the MONAI bundles."""

__version__ = "0.1.0"
