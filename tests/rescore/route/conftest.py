import pytest

from rescore.route.classifier import Examples
from rescore.route.training import read_labelled, train_router

from support import EXAMPLE


@pytest.fixture(scope="session")
def examples():
    return Examples.of(*read_labelled(EXAMPLE / "train"))


@pytest.fixture(scope="session")
def router():
    return train_router(EXAMPLE / "train", EXAMPLE / "dev")


@pytest.fixture(scope="session")
def router_file(router, tmp_path_factory):
    path = tmp_path_factory.mktemp("route") / "router"
    router.save(path)
    return path
