"""`ussl inspect`: what the bundles would make of a file, folder or manifest. It needs no torch."""
