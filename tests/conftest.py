import pytest

from ussl_monai.phantom import write_lung_dataset


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    """A small lung data set with a manifest. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("phantom")
    write_lung_dataset(folder, patients=14, unlabelled_patients=2, seed=7)
    return folder
