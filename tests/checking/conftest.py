import pytest
import torch


@pytest.fixture(autouse=True)
def one_thread_and_one_seed():
    """On a busy machine, threads that wait for each other cost more than the work."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
