"""`ussl label`: a MONAI Label server for either bundle."""
