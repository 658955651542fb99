import pytest

from ussl_monai.phantom import write_lung_dataset, write_wrist_dataset


@pytest.fixture(scope="session", autouse=True)
def user_folder(tmp_path_factory):
    """Runs leave links there to their records."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def phantom(tmp_path_factory):
    """A small lung data set with a manifest. Tests leave it as it is."""
    folder = tmp_path_factory.mktemp("phantom")
    write_lung_dataset(folder, patients=14, unlabelled_patients=2, seed=7)
    return folder


@pytest.fixture(scope="session")
def wrists(tmp_path_factory):
    """The same for bone: sweeps with sparse masks."""
    folder = tmp_path_factory.mktemp("wrists")
    write_wrist_dataset(folder, patients=8, unlabelled_patients=1, seed=7)
    return folder
