import copy

import pytest
import torch

from fadapt.nn import MLP, Adam, Group, Rng, captured, eagerly

CPU = torch.device("cpu")


class Learner(Group):
    device = CPU

    def __init__(self, dtype=torch.float32):
        self.rng, self.python_calls = Rng([0, 1], "test", CPU), 0
        self.network = MLP((3, 96, 96, 2), self.rng, CPU, dtype)
        self.optimiser = Adam(self.network, lr=1e-2, max_norm=0.1)

    @captured
    def update(self, scale, power):
        self.python_calls += 1
        x = self.rng.normal(64, 3) * scale
        error = self.network(x).tanh().flip(-1) - x[..., :2].sin() / 2
        return self.optimiser.minimise(error.abs().pow(power).mean((1, 2)))

    @captured
    def accumulate(self, x):
        total, constant = torch.zeros(3), 1 - torch.ones_like(x) / 4
        total += x  # so `total` is no constant
        (x * 2).exp()
        self.rng.normal(1)  # unused, but it moves the stream on
        return total * constant + self.rng.normal(3)[0]

    @captured
    def branch(self):
        return 1 if self.rng.normal(1).sum() > 0 else 2


def losses(learner):
    return torch.stack(
        [learner.update(torch.tensor(1.0 + i), 1 + i % 2).clone() for i in range(12)]
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_replays_equal_eager_calls_and_skip_python(dtype):
    replayed, eager = Learner(dtype), Learner(dtype)
    with eagerly():
        expected = losses(eager)
    torch.testing.assert_close(losses(replayed), expected)
    assert (replayed.python_calls, eager.python_calls) == (2, 12)


def test_constants_and_unused_results_are_computed_once():
    replayed, eager = Learner(), Learner()
    for x in torch.arange(12.0).view(4, 3):
        with eagerly():
            expected = eager.accumulate(x)
        assert torch.equal(replayed.accumulate(x), expected)
    (graph,) = replayed._graphs.values()
    assert len(graph.graph.calls) == 8  # zeros, +=, *, + and two draws for each seed


def test_a_copy_does_not_train_the_original():
    original = Learner()
    losses(original)
    twin, before = copy.deepcopy(original), original.network.value.clone()
    result = losses(twin)
    assert torch.equal(original.network.value, before)
    assert torch.equal(losses(original), result)


def test_branching_on_values_is_an_error():
    with pytest.raises(RuntimeError, match="cannot branch"):
        Learner().branch()
