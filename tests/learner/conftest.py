import pytest

from jitai_dash import Store
from tests.learner.studies import frame, spec


@pytest.fixture
def store(store_path):
    store = Store(store_path)
    store.load("trial", frame(), spec(pooling="study"))
    return store
